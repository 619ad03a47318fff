import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchlake.collect.ingest import collect_paths
from benchlake.errors import StorageError, UsageError
from benchlake.judge.view import LakeView
from benchlake.lake import open_store
from benchlake.lake.folder import FolderStore
from benchlake.lake.measured import withdraw_runs
from benchlake.nights.collection import Failure
from benchlake.report.publish import publish
from tests.conftest import ROOT
from tests.report.published import noisy
from tests.support.lakes import result

LEVELS = {"sort": 1e-3, "parse": 2e-3}


def referred_to(lake):
    """The data files that the front page needs, directly or through one another."""
    found, texts = set(), [lake.front_page()]
    while texts:
        for key in set(re.findall(r"benchlake-data/([0-9a-f]{16})", texts.pop())) - found:
            found.add(key)
            texts.append((lake.site / f"benchlake-data/{key}.js").read_text(encoding="utf-8"))
    return found


def test_one_more_night_leaves_earlier_chunks_alone(lake):
    lake.steady(LEVELS, 100)
    before = lake.data_files()
    lake.night(noisy(LEVELS, 100))
    written = {name for name, version in lake.data_files().items() if before.get(name) != version}
    history = [name for name in written if "-" in name]
    assert len(history) == 1
    assert not written & before.keys()


def test_publishing_again_writes_no_data_and_equals_a_fresh_site(lake):
    for night in range(28, 34):
        lake.night(noisy(LEVELS, night))
    withdraw_runs(lake.store, [lake.runs()[1].run_id], "wrong", "")
    lake.publish()
    lake.publish()
    files, page = lake.data_files(), lake.front_page()
    lake.publish()
    assert lake.data_files() == files
    shutil.rmtree(lake.site)
    lake.publish()
    assert (lake.front_page(), lake.data_files().keys()) == (page, files.keys())


def test_only_own_unused_files_are_removed_and_the_last_page_keeps_working(lake):
    lake.night(noisy(LEVELS, 0))
    first = referred_to(lake)
    theirs = [lake.site / name for name in ("CNAME", "benchlake-data/notes.js", "nights/holiday.html")]
    for file in theirs:
        file.write_text("mine")
    lake.night(noisy(LEVELS, 1))
    second = referred_to(lake)
    assert {name[:16] for name in lake.data_files()} >= first
    lake.night(noisy(LEVELS, 2))
    assert {name[:16] for name in lake.data_files()} == second | referred_to(lake) | {"notes.js"}
    assert [file.read_text() for file in theirs] == ["mine"] * 3


def test_another_tools_page_is_not_replaced(lake):
    lake.site.mkdir()
    (lake.site / "index.html").write_text("the manual")
    with pytest.raises(UsageError, match="benchlake did not write this page"):
        lake.publish()
    assert [file.name for file in lake.site.iterdir()] == ["index.html"]


def test_the_site_cannot_be_the_lake(lake):
    with pytest.raises(UsageError, match="cannot be the lake"):
        publish(lake.store, lake.config.model_copy(update={"site": lake.config.lake}))


def test_a_publication_that_breaks_off_leaves_a_whole_site(lake, monkeypatch):
    lake.night(noisy(LEVELS, 0))
    page, night, write = lake.front_page(), lake.collect(noisy(LEVELS, 1)), FolderStore.write
    for allowed in range(100):
        budget = iter(range(allowed))

        def failing(store, path, data, durable=True, budget=budget):
            if store.location == str(lake.site) and next(budget, None) is None:
                raise StorageError("the disk is full")
            write(store, path, data, durable)

        monkeypatch.setattr(FolderStore, "write", failing)
        try:
            lake.publish(night)
            break
        except StorageError:
            assert referred_to(lake)
    assert allowed > 3
    assert lake.front_page() != page
    assert referred_to(lake)


def test_earlier_nights_come_back_from_the_lake_as_they_were(lake):
    summaries = [lake.night(noisy({"sort": level}, night)) for night, level in enumerate([1, 2, 2])]
    pages = {file.name: file.read_bytes() for file in (lake.site / "nights").iterdir()}
    shutil.rmtree(lake.site)
    lake.publish()
    assert {file.name: file.read_bytes() for file in (lake.site / "nights").iterdir()} == pages
    listing = pages["index.html"].decode()
    assert all(summary.headline in listing for summary in summaries)
    assert len([name for name in re.findall(r'href="([^"]+)"', listing) if name in pages]) == 3 + 1


def test_a_damaged_state_or_kept_summary_does_not_stop_a_night(lake):
    lake.night(noisy(LEVELS, 0))
    (lake.site / "benchlake-data/state.json").write_text("[")
    for name in lake.store.list("reports"):
        lake.store.write(f"reports/{name}", b'[["Heading", 1]]')
    assert lake.night(noisy(LEVELS, 1)).headline in (lake.site / "nights/index.html").read_text()


def test_publishers_at_once_show_every_machine(lake):
    nights = [lake.collect(noisy(LEVELS, number), machine=f"node-{number}") for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lake.publish, nights))
    assert all(f">node-{number}<" in lake.front_page() for number in range(4))
    assert len(list((lake.site / "nights").glob("*.md"))) == 4
    assert referred_to(lake)


def test_the_front_page_keeps_other_jobs_failures_until_their_source_works(lake):
    lake.night(failures=[Failure("gpu", "timeout", "hung"), Failure("test", "failed", "status 1")])
    summary = lake.night(noisy(LEVELS, 0))
    assert "failed" not in summary.headline
    assert "gpu hung" in lake.front_page()
    assert "status 1" not in lake.front_page()


def test_a_branchs_failure_stays_off_the_front_page(lake):
    lake.night(noisy(LEVELS, 0))
    summary = lake.night(noisy(LEVELS, 1), failures=[Failure("gpu", "timeout", "hung")], branch="feature")
    assert "1 source failed" in summary.headline
    assert "gpu hung" not in lake.front_page()


def test_the_front_page_keeps_each_job_of_one_track(lake):
    for night, level in enumerate([1.0, 2.0]):
        lake.night(noisy({"sort": level}, night))
        lake.night(result({"parse": [1, 1.001, 1.002]}, night + 0.01, labels={"commit": f"c{night:07d}"}))
    assert "1 provisional regression: sort is" in lake.front_page()


def test_a_machine_that_stopped_is_missing(lake):
    lake.night(*(result({"sort": 1 + night / 1e4}, night) for night in range(5)), machine="old")
    lake.night(*(noisy(LEVELS, night) for night in range(9)))
    assert "old has given no result since 2024-01-05" in lake.front_page()


@pytest.mark.slow
def test_a_bucket_gets_the_same_site_as_a_folder(lake, bucket):
    lake.steady(LEVELS, 3)
    lake.publish()
    publish(lake.store, lake.config.model_copy(update={"site": f"{bucket}/site"}))
    remote = open_store(f"{bucket}/site")
    assert remote.read("index.html").decode() == lake.front_page()
    assert {name[:16] for name in remote.list("benchlake-data")} >= referred_to(lake)


def test_prometheus_holds_the_latest_figures_only(lake):
    odd = 'a "b"\\\nc'
    lake.night(result({odd: [1, 1.001, 1.002], "gone": 1}, 0))
    lake.night(result({odd: [2, 2, 2]}, 1), failures=[Failure("x", "failed", "no")])
    families = text_string_to_metric_families((lake.site / "metrics.prom").read_text())
    samples = {family.name: family.samples for family in families}
    (value,) = samples["benchlake_value"]
    assert (value.labels["benchmark"], value.labels["unit"], value.value) == (odd, "s", pytest.approx(2))
    assert samples["benchlake_improvement_ratio"][0].value == pytest.approx(-1, abs=0.01)
    assert samples["benchlake_failed_sources"][0].value == 1
    assert samples["benchlake_last_result_timestamp_seconds"][0].value == 1704160800


def test_report_mends_the_site_and_opens_it(lake, cli, monkeypatch):
    headline = lake.steady(LEVELS, 3).headline
    for file in (lake.site / "benchlake-data").glob("*.js"):
        file.write_text("")
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda address: opened.append(address) or True)
    outcome = cli("report", "--open")
    assert (outcome.status, opened) == (0, [(lake.site / "index.html").as_uri()])
    assert headline in outcome.out
    assert all(file.stat().st_size for file in (lake.site / "benchlake-data").glob("*.js"))
    assert cli("report", "--json").json["headline"] == headline


def test_report_needs_a_lake(cli):
    outcome = cli("report")
    assert outcome.status == 2
    assert "no lake here" in outcome.err


@pytest.mark.parametrize("address", ["javascript:alert({commit})", "https://example.com/commit"])
def test_a_commit_link_must_be_a_web_address_with_the_commit(cli, tmp_path, address):
    (tmp_path / "benchlake.toml").write_text(f'[pages]\ncommit_url = "{address}"\n')
    outcome = cli("report")
    assert outcome.status == 2
    assert "commit_url" in outcome.err


def page_names(lake, tab):
    data = re.search(r'<script[^>]* id="site"[^>]*>(.*?)</script>', lake.front_page(), re.DOTALL)[1]
    return [page["name"] for page in json.loads(data)["pages"][tab]]


def test_a_night_of_another_workload_displaces_no_io_run_or_pipeline(lake):
    labels = {"suite": "default", "machine": "bench", "branch": "main"}
    for path in ("examples/dlio", "tests/readers/fixtures/io/fio-clones.json"):
        lake.publish(collect_paths(lake.config, [ROOT / path], labels))
    for night, name in enumerate(("train", "eval")):
        stages = {"pipeline": [name], "stage": ["read"], "position": [0], "inputs": [[]], "parallel": [1]}
        stages |= {"background": [False], "count": [10], "own_mean": [1e-3], "share": [1.0]}
        lake.night(result({name: 1.0}, night, tables={"latencies": stages}))
    assert {re.search(r"from \S*(dlio|fio)", name)[1] for name in page_names(lake, "io")} == {"dlio", "fio"}
    assert [name.split()[0] for name in page_names(lake, "pipelines")] == ["eval", "train"]


def test_a_branch_with_nothing_new_is_not_read_again_but_a_lost_page_is_rewritten(lake, monkeypatch):
    lake.steady({"sort": 1.0}, 3)
    lake.night(noisy({"sort": 2.0}, 3), branch="feature")
    before, files = lake.front_page(), lake.data_files()
    with monkeypatch.context() as patch:
        asked, verdicts = [], LakeView.verdicts
        patch.setattr(LakeView, "verdicts", lambda view, side: asked.append(side) or verdicts(view, side))
        lake.publish()
    assert not asked and lake.front_page() == before and "1 regression." in before
    used = [name for name in files if name in before]
    for name in used:
        (lake.site / "benchlake-data" / name).unlink()
    lake.publish()
    assert set(used) <= lake.data_files().keys()


def test_a_series_changes_are_in_the_order_of_the_commits_though_one_was_measured_late(lake):
    nights = [noisy({"sort": 1 + (n >= 12) + 2 * (n >= 24)}, n) for n in range(36)]
    nights = [replace(one, commit_time=one.started_at) for one in nights]
    nights[12].started_at += timedelta(days=40)
    lake.night(*nights)
    levels = LakeView(lake.store, lake.config).changes["after"].to_pylist()
    assert levels == pytest.approx([2, 4], rel=0.02)
