import logging
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from benchlake.compare.update import update_comparisons
from benchlake.config.compare import CompareSettings
from benchlake.config.notify import NotifySettings
from benchlake.incidents.update import update_incidents
from benchlake.lake.events import read_events
from benchlake.nights.collection import Failure
from benchlake.notify.delivery import notify_crash, notify_night
from benchlake.notify.messages import News, compose
from benchlake.notify.outbox import Outbox
from benchlake.notify.targets import deliver, url_targets
from tests.support.lakes import LakeBuilder, result
from tests.support.webhooks import TOKEN, mailbox, webhook

HUNG = Failure("kernels", "timeout", "timed out after 60 s")


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


@pytest.fixture
def lake(tmp_path):
    return LakeBuilder(tmp_path)


def with_urls(lake, *urls):
    return lake.config.model_copy(update={"notify": NotifySettings(urls=list(urls))})


def tell(lake, night, *urls):
    config = with_urls(lake, *urls)
    return notify_night(lake.store, config, night, url_targets(config))


def tomorrow(night, **changes):
    return replace(night, started_at=night.started_at + timedelta(days=1), **changes)


def history(lake, slow_nights, names=("sort",)):
    random = np.random.default_rng(0)
    levels = np.r_[np.ones(25), np.full(slow_nights, 1.3)]
    night = lake.add_history({name: levels * random.lognormal(0, 0.01, len(levels)) for name in names})
    update_incidents(lake.store, lake.config)
    return night


def pair(lake, night, slowdown, runs=6):
    sides = [(1, {"variant": "old"}), (slowdown, {"variant": "new", "versus": "old"})]
    collected = lake.collect(
        *(
            result({"sort": level * (1 + run / 1000)}, night + run / 1440, labels=labels)
            for run in range(runs)
            for level, labels in sides
        )
    )
    update_comparisons(lake.store, lake.config)
    return collected


def test_a_confirmed_incident_is_told_once_even_by_concurrent_runs(lake, hook):
    night = history(lake, 10)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: tell(lake, night, hook.url), range(4))) == [[]] * 4
    (message,) = hook.messages
    (event,) = read_events(lake.store, "notification")
    assert message["title"] == "benchlake: 1 new regression"
    assert all(word in message["message"] for word in (event.subject, "sort", "c0000024..c0000025"))


def test_a_suspected_step_is_not_told(lake, hook):
    assert (tell(lake, history(lake, 1), hook.url), hook.messages) == ([], [])


def test_what_a_backfill_left_open_is_told_in_one_message_without_its_failures(lake, hook):
    night = history(lake, 10, [f"case {number}" for number in range(60)])
    tell(lake, replace(night, kind="backfill", failures=[HUNG]), hook.url)
    (message,) = hook.messages
    assert "New regressions" in message["message"] and HUNG.reason not in message["message"]
    tell(lake, night, hook.url)
    assert len(hook.messages) == 1


def test_a_variant_regression_is_news_again_only_after_it_was_gone(lake, hook):
    counts = []
    for night, slowdown in enumerate([1.2, 1.2, 1.0, 1.2]):
        tell(lake, pair(lake, night, slowdown), hook.url)
        counts.append(len(hook.messages))
    assert counts == [1, 1, 1, 2]
    assert "Worse than old: sort time 20% slower" in hook.messages[0]["message"]


def test_a_provisional_regression_is_not_told(lake, hook):
    assert (tell(lake, pair(lake, 0, 1.5, runs=3), hook.url), hook.messages) == ([], [])


def test_a_failed_night_is_told_once_and_the_next_one_too(lake, hook):
    tell(lake, lake.collect(failures=[HUNG]), hook.url)
    rerun = lake.collect(failures=[HUNG])
    tell(lake, rerun, hook.url)
    (message,) = hook.messages
    assert "kernels on bench (timeout): timed out after 60 s" in message["message"]
    tell(lake, tomorrow(rerun), hook.url)
    assert len(hook.messages) == 2


def test_failures_of_one_name_are_all_told(lake, hook):
    failures = [Failure("python", "failed", f"exited with status {status}") for status in (4, 5)]
    tell(lake, lake.collect(failures=failures), hook.url)
    assert all(failure.reason in hook.messages[0]["message"] for failure in failures)


def test_a_variant_regression_is_told_when_its_base_arrives_last(lake, hook):
    lake.config = lake.config.model_copy(update={"compare": CompareSettings(variants=[("gcc", "clang")])})
    lake.add_history({"sort": [2] * 6}, variant="clang")
    night = lake.add_history({"sort": [1] * 6}, variant="gcc")
    update_comparisons(lake.store, lake.config)
    for _ in range(2):
        tell(lake, night, hook.url)
    (message,) = hook.messages
    assert "Worse than gcc: sort time 2× slower" in message["message"]


def test_a_missing_shard(lake, hook):
    tell(lake, replace(lake.collect(result({"sort": 1})), shards=3, missing_shards=[1]), hook.url)
    assert "Shard 1/3 did not report" in hook.messages[0]["message"]


def test_an_empty_night_is_told_but_not_a_rerun_of_a_good_one(lake, hook):
    tell(lake, lake.collect(result({"sort": 1})), hook.url)
    rerun = lake.collect(result({"sort": 1}))
    tell(lake, rerun, hook.url)
    assert hook.messages == []
    for _ in range(2):
        tell(lake, tomorrow(rerun), hook.url)
    assert [message["title"] for message in hook.messages] == ["benchlake: a night with no new results"]


def test_hundreds_of_failures_make_one_short_message(lake, hook):
    failures = [Failure(f"{number}.json", "unreadable", "x" * 5000) for number in range(300)]
    tell(lake, replace(lake.collect(), failures=failures), hook.url)
    (message,) = hook.messages
    assert len(message["message"]) < 3000
    assert "300 failures" in message["title"] and "and 295 more" in message["message"]


def test_a_dead_webhook_is_named_and_alone_gets_the_news_later(lake, hook):
    with webhook() as healthy:
        hook.status = 503
        night = replace(pair(lake, 0, 1.2), failures=[HUNG])
        assert tell(lake, night, hook.url, healthy.url) == [
            "could not notify entry 1 of notify.urls (json://): the service answered with HTTP status 503; "
            "the next run will send it again"
        ]
        hook.status = 200
        for later in (1, 2):
            assert tell(lake, pair(lake, later, 1.2), hook.url, healthy.url) == []
        assert hook.messages == healthy.messages
        assert [message["title"] for message in hook.messages] == ["benchlake: 1 new regression, 1 failure"]


def test_a_corrected_address_gets_what_was_missed(lake, hook):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        (problem,) = tell(lake, lake.collect(failures=[HUNG]), f"json://127.0.0.1:{deaf.getsockname()[1]}/")
    assert "the connection failed" in problem
    tell(lake, lake.collect(result({"sort": 1})), hook.url)
    assert "kernels" in hook.messages[0]["message"]


@pytest.mark.parametrize(
    ("url", "cause"), [("${UNSET_HOOK}", "UNSET_HOOK is not set"), (f"nonsense://{TOKEN}", "does not accept")]
)
def test_a_bad_address_does_not_stop_the_others(lake, hook, url, cause):
    (problem,) = tell(lake, lake.collect(), url, hook.url)
    assert cause in problem and TOKEN not in problem
    assert len(hook.messages) == 1


def test_an_optional_address_may_be_absent(lake):
    assert tell(lake, lake.collect(), "${UNSET_HOOK:-}") == []


def test_the_address_reaches_no_log_and_no_file(lake, hook, caplog, capfd, monkeypatch):
    monkeypatch.setenv("HOOK", hook.url)
    caplog.set_level(logging.DEBUG)
    night = replace(lake.collect(), failures=[Failure("upload", "failed", f"cannot post to {hook.url}")])
    problems = []
    for hook.status in (500, 200):
        problems += tell(lake, night, "${HOOK}")
        assert not any(
            TOKEN.encode() in path.read_bytes() for path in Path("lake").rglob("*") if path.is_file()
        )
    assert TOKEN not in repr([problems, caplog.text, capfd.readouterr(), hook.messages])
    assert len(problems) == len(hook.messages) == 1


def test_names_ping_nobody_and_stay_text_in_mail(lake, hook):
    name = "BM_Sort<std::string> <b>ü</b>\n<!channel> @everyone [a](b) {{key}}"
    with mailbox() as mail:
        assert tell(lake, lake.collect(failures=[Failure(name, "failed", "no")]), hook.url, mail.url) == []
    text = hook.messages[0]["message"]
    assert name.replace("\n", " ") in text.replace("\u200b", "") and "BM_Sort<std::string>" in text
    assert not any(active in text for active in ("<!channel", "@everyone", "](", "{{"))
    (letter,) = mail.messages
    assert letter["Subject"] == "benchlake: 1 failure"
    body = letter.get_body()
    assert ("&lt;b&gt;" if body.get_content_subtype() == "html" else "<b>ü</b>") in body.get_content()


def test_a_crash_is_told_later_to_a_target_that_was_down(lake, hook):
    with webhook() as down:
        down.status, config = 503, with_urls(lake, hook.url, down.url)
        assert len(notify_crash(config, "the disk is full", url_targets(config))) == 1
        down.status = 200
        for _ in range(2):
            assert tell(lake, history(lake, 0), hook.url, down.url) == []
    assert ["the disk is full" in one["message"] for one in (*hook.messages, *down.messages)] == [True] * 2


def test_a_crash_needs_no_lake(lake, hook):
    config = with_urls(lake, hook.url).model_copy(update={"lake": "absent"})
    assert notify_crash(config, "the disk is full", url_targets(config)) == []
    assert "the disk is full" in hook.messages[0]["message"]


@pytest.mark.parametrize(
    ("service", "url", "field", "limit"),
    [
        ("discord.NotifyDiscord", f"discord://{'1' * 18}/{'t' * 64}", "content", 2000),
        ("telegram.NotifyTelegram", "tgram://123456789:abcdefg_hijklmnop/100", "text", 4096),
    ],
)
def test_a_long_message_is_split_to_fit_the_service(lake, hook, monkeypatch, service, url, field, limit):
    monkeypatch.setattr(f"apprise.plugins.{service}.notify_url", f"http://{hook.place}/")
    monkeypatch.setattr(f"apprise.plugins.{service}.request_rate_per_sec", 0)
    news = [
        News("", "regression", f"Incident-{n}: {'sort<int> & more ' * 22}", datetime.now(UTC))
        for n in range(10)
    ]
    news += [replace(one, kind="failure") for one in news]
    config = with_urls(lake, url)
    assert deliver(*url_targets(config), compose(news, config)) == ""
    parts = [message[field] for message in hook.messages]
    assert len(parts) > 1 and max(map(len, parts)) <= limit
    assert all(f"Incident-{n}" in "".join(parts) for n in range(10))


def test_a_damaged_outbox_stops_no_night(lake):
    outbox = Outbox([News("key", "failure", "some text", datetime.now(UTC))])
    outbox.save(lake.store)
    lake.store.write("notify/outbox.json", lake.store.read("notify/outbox.json").replace(b"some", b"\xf3ome"))
    assert Outbox.load(lake.store) == Outbox()
