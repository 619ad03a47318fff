import json
import re
from dataclasses import replace

import pytest

from benchlake.config import load_config
from benchlake.incidents.triage import triage_incident
from benchlake.nights.collection import Failure, Skipped
from benchlake.render.blocks import Heading
from benchlake.render.terminal import to_text
from benchlake.results import Problem
from tests.report.published import noisy, text
from tests.support.lakes import result

LEVELS = {"sort": 1e-3, "parse": 2e-3, "hash": 3e-3}
SLOWER = LEVELS | {"sort": 1.3e-3}
QUIET = "No new regression found: slowdowns above 2% are ruled out in 3 series."


def headings(summary):
    return [block.text for block in summary.blocks if isinstance(block, Heading) and block.level == 2]


def test_an_empty_lake_measured_nothing(lake):
    summary = lake.publish()
    assert (summary.headline, summary.judged) == ("Nothing was measured.", 0)
    assert "The lake holds no results yet" in lake.front_page()


def test_first_results_are_not_called_unchanged(lake):
    summary = lake.night(noisy(LEVELS, 0))
    assert summary.headline == "First results of 3 series, with no baseline yet."
    assert summary.judged == 0
    assert "Baseline: none" in text(summary)


def test_too_few_samples_judge_nothing(lake):
    lake.night(result({"sort": 1.0}, 0))
    summary = lake.night(result({"sort": 1.01}, 1))
    assert (summary.headline, summary.judged) == ("Nothing could be judged.", 0)
    assert "Also: 1 inconclusive." in text(summary)


def test_a_large_drop_is_named_even_when_inconclusive(lake):
    lake.night(result({"write": 1.0}, 0))
    summary = lake.night(result({"write": 3.0}, 1))
    assert summary.headline == "1 series may be worse: write is 3× slower."
    assert (summary.regressions, summary.provisional_regressions) == (0, 0)
    assert "Possibly worse" in lake.front_page()


def test_a_quiet_night_names_its_baseline(lake):
    summary = lake.steady(LEVELS, 12)
    assert summary.headline == QUIET
    assert (summary.regressions, summary.provisional_regressions, summary.judged) == (0, 0, 3)
    assert "commit c0000010" in text(summary)


def test_a_regression_without_history_is_provisional(lake):
    lake.night(noisy(LEVELS, 0))
    summary = lake.night(noisy(SLOWER, 1))
    assert summary.headline == "1 provisional regression: sort is 30% slower."
    assert (summary.regressions, summary.provisional_regressions) == (0, 1)
    assert summary.comparisons.rows[0] == [
        "sort time",
        "regression, provisional",
        "30% slower (1.001 ms → 1.302 ms)",
    ]


def test_variants_are_compared_whichever_came_first(lake, tmp_path):
    (tmp_path / "benchlake.toml").write_text('[compare]\nvariants = [["gcc", "clang"]]\n')
    lake.config = load_config()
    lake.night(noisy(SLOWER, 0), variant="clang")
    summary = lake.night(noisy(LEVELS, 0), variant="gcc")
    assert summary.headline == "1 provisional regression of clang against gcc: sort is 30% slower."


def test_a_slower_machine_does_not_fail_an_interleaved_pair(lake):
    for night, level in enumerate([1.0, 1.2]):
        base, candidate = (noisy({"sort": level + shift}, night) for shift in (0, 1e-6))
        base.labels |= {"variant": "base"}
        candidate.labels |= {"variant": "candidate", "versus": "base"}
        summary = lake.night(base, candidate)
    assert (summary.regressions, summary.provisional_regressions) == (0, 0)
    assert summary.headline == "No new regression found."
    assert "Also: 2 provisionally worse; variant candidate against base, 1 unchanged." in text(summary)


def test_a_step_counts_once_on_every_night_until_it_is_triaged(lake):
    lake.steady(LEVELS, 25)
    summaries = [lake.night(noisy(SLOWER, night, environment={"cc": "14"})) for night in range(25, 31)]
    assert [summary.regressions for summary in summaries] == [1] * 6
    assert [summary.gate.status for summary in summaries] == [1] * 6
    assert summaries[0].headline == "1 regression, not yet confirmed: sort is 30% slower since 2024-01-26."
    assert headings(summaries[0])[0] == "Incidents"
    assert "Suspected: sort time 30% slower" in text(summaries[0])
    (confirmed,) = [summary for summary in summaries if "regression confirmed" in summary.headline]
    assert confirmed.headline == "1 regression confirmed: sort is 30% slower since 2024-01-26."
    assert headings(confirmed)[0] == "Incidents"
    assert "1 regression still open" in summaries[-1].headline

    (incident,) = summaries[-1].to_json()["incidents"]
    triage_incident(lake.store, lake.config, incident["incident_id"], "expected", note="new algorithm")
    settled = lake.publish()
    assert "still open" not in settled.headline
    assert (settled.regressions, settled.gate.status) == (0, 0)
    assert re.search(r"Expected by \S+ on [\d-]{10}: new algorithm", text(settled))


def test_a_spike_is_withdrawn_openly(lake):
    lake.steady(LEVELS, 25)
    lake.night(noisy(SLOWER, 25))
    assert any("Withdrawn" in text(lake.night(noisy(LEVELS, night))) for night in range(26, 30))


def test_a_branch_is_not_blamed_for_the_default_branchs_incident(lake):
    lake.night(*(noisy(LEVELS if night < 25 else SLOWER, night) for night in range(33)))
    summary = lake.night(noisy(SLOWER, 33), branch="feature")
    assert summary.headline == QUIET.replace("2%", "1%")
    assert "1 regression confirmed" in lake.front_page() or "still open" in lake.front_page()


@pytest.mark.parametrize(
    ("kind", "words"),
    [("timeout", "hung and was stopped"), ("silent", "ran but wrote no result"), ("failed", "failed")],
)
def test_a_failed_source_is_no_quiet_night(lake, kind, words):
    lake.steady(LEVELS, 3)
    summary = lake.night(failures=[Failure("kernels", kind, "the cause", "logs/1.log")])
    assert summary.headline == "1 source failed: kernels on bench."
    assert "Also: nothing was measured." in text(summary)
    assert f"kernels {words} on bench: the cause (kept in the lake as logs/1.log)" in text(summary)
    assert f"kernels {words}" in lake.front_page()


def test_what_is_missing_comes_before_the_comparisons(lake):
    lake.steady(LEVELS, 8)
    problems = [Problem("failed", "hash", "out of memory"), Problem("skipped", "gpu", "no device")]
    night = lake.collect(noisy({"sort": 1e-3, "parse": 2e-3}, 8, problems=problems))
    skipped = [Skipped("old.json", "duplicate", "seen")]
    summary = lake.publish(replace(night, shards=3, missing_shards=[2], skipped=skipped))
    assert summary.headline == "1 benchmark failed."
    assert "Also: 1 shard and 1 series missing; no new regression" in text(summary)
    assert headings(summary) == ["Failures and missing results", "Comparisons", "Notes"]
    for words in (
        "hash failed",
        "shard 2/3",
        "went missing (bench): hash time",
        "gpu was skipped",
        "old.json",
    ):
        assert words in text(summary)


def test_the_same_input_again_says_so(lake):
    lake.steady(LEVELS, 8)
    summary = lake.night(noisy(LEVELS, 7))
    assert summary.headline.startswith("Nothing new was collected")
    assert "1 duplicate skipped" in text(summary)


def test_a_noisy_series_is_listed_with_the_change_it_could_show(lake):
    swings = [1, 1.6, 0.7, 1.3, 0.8, 1.5, 0.6, 1.1, 0.9, 1.4, 0.75]
    summary = lake.night(*(noisy({"flaky": swings[night % 11]}, night) for night in range(33)))
    assert "Too noisy to judge" in headings(summary)
    assert "smallest change it could show" in text(summary)


def test_the_summary_stays_short_and_its_json_whole(lake):
    many = {f"benchmark{number}": 1.0 for number in range(300)}
    lake.night(noisy(many, 0))
    failures = [Failure(f"{number}.json", "unreadable", "x" * 5000) for number in range(200)]
    summary = lake.night(noisy(dict.fromkeys(many, 2.0), 1), failures=failures)
    assert len(text(summary).splitlines()) < 60
    assert len(text(summary)) < 10_000
    details = json.loads(json.dumps(summary.to_json(), allow_nan=False))
    assert (len(details["comparisons"]), len(details["failures"]), len(details["run_ids"])) == (300, 200, 1)
    assert len(summary.comparisons.rows) == 100


def test_a_first_run_and_a_quiet_night_fit_on_one_screen_and_end_with_the_site(lake):
    def night(number):
        results = [noisy({f"benchmark{n}": 1.0 for n in range(30)}, number) for _ in range(5)]
        for suite, one in enumerate(results):
            one.labels |= {"suite": f"suite{suite}"}
        return results

    first = lake.night(*night(0))
    lake.night(*(one for number in range(1, 8) for one in night(number)))
    for summary in (first, lake.night(*night(8))):
        lines = to_text(summary.screen).splitlines()
        assert len(lines) <= 23 < len(text(summary).splitlines())
        assert lines[-1] == f"Site: {lake.site}/index.html"
