"""One cause is one incident, two are two, and only its own remedy ends one."""

from datetime import timedelta

import pytest

from benchlake.incidents.table import read_incidents
from benchlake.incidents.triage import triage_incident
from benchlake.incidents.update import update_incidents
from benchlake.judge.view import LakeView
from benchlake.results import UNCOMMITTED
from tests.changes.histories import analysed, history, stepped
from tests.support.lakes import LakeBuilder, result, to_notify


def test_a_second_slowdown_two_nights_after_an_expected_one_is_told_under_its_own_name(tmp_path):
    values = {"planned": stepped(30, {20: 1.4}), "surprise": stepped(30, {22: 1.12}, 1)}
    lake = analysed(tmp_path, {name: series[:21] for name, series in values.items()})
    triage_incident(lake.store, lake.config, read_incidents(lake.store)[0]["incident_id"], "expected")
    lake.add_history({name: series[21:] for name, series in values.items()}, 21)
    update_incidents(lake.store, lake.config)
    (told,) = to_notify(lake.store)
    assert told["title"].startswith("surprise") and told["first_bad_commit"] == "c0000022"


@pytest.mark.parametrize(("second", "incidents"), [("driver", 1), ("kernel", 2)])
def test_machines_that_get_the_same_upgrade_on_different_nights_share_an_incident(
    tmp_path, second, incidents
):
    lake = LakeBuilder(tmp_path)
    for machine, fact, at in (("a", "driver", 12), ("b", second, 16)):
        values = enumerate(stepped(24, {at: 1.3}, at))
        nights = (result({"sort": v}, n, environment={fact: "2" if n >= at else "1"}) for n, v in values)
        lake.collect(*nights, machine=machine)
    update_incidents(lake.store, lake.config)
    assert len(to_notify(lake.store)) == incidents


@pytest.mark.parametrize(
    ("factors", "status"),
    [
        ({20: 0.5}, "open"),
        ({20: 1 / 1.2}, "recovered"),
        ({20: 0.5, 30: 1 / 1.2}, "recovered"),
        ({20: 1 / 1.28}, "recovered"),
    ],
    ids=["another speed-up", "its revert", "both", "a fix that gains a little more"],
)
def test_only_its_own_remedy_ends_a_regression(tmp_path, factors, status):
    lake = analysed(tmp_path, {"sort": stepped(40, {10: 1.2, **factors})})
    assert [row["status"] for row in read_incidents(lake.store) if row["verdict"] == "regression"] == [status]


def test_a_faster_machine_ends_no_regression(tmp_path):
    values = history(7, 32, {22: 1 / 1.2}) | {"sort": stepped(32, {10: 1.2, 22: 1 / 1.2}, 9)}
    (incident,) = to_notify(analysed(tmp_path, values).store)
    assert incident["first_bad_commit"] == "c0000010"


def test_nor_does_a_new_processor_under_one_series(tmp_path):
    lake, values = LakeBuilder(tmp_path), enumerate(stepped(32, {10: 1.2, 22: 1 / 1.2}))
    lake.collect(
        *(result({"sort": v}, n, environment={"cpu": "new" if n >= 22 else "old"}) for n, v in values)
    )
    update_incidents(lake.store, lake.config)
    assert len(to_notify(lake.store)) == 1


@pytest.mark.parametrize("action", ["expected", "mute"])
@pytest.mark.parametrize("labels", [{"machine": "bench-01"}, {"suite": "cpu"}], ids=str)
def test_correcting_a_label_keeps_the_id_and_the_triage(tmp_path, action, labels):
    values = {"sort": stepped(18, {10: 1.3})}
    lake = analysed(tmp_path, values)
    before = triage_incident(lake.store, lake.config, to_notify(lake.store)[0]["incident_id"], action)
    lake.add_history(values, replace=True, **labels)
    update_incidents(lake.store, lake.config)
    (after,) = read_incidents(lake.store)
    assert labels.items() <= after.items()
    assert (after["incident_id"], after["triage"]) == (before["incident_id"], before["triage"])


def test_a_later_incident_says_who_muted_its_series_also_after_a_label_was_corrected(tmp_path):
    values = {"sort": stepped(40, {10: 1.3, 28: 2})}
    lake = analysed(tmp_path, {"sort": values["sort"][:18]})
    triage_incident(lake.store, lake.config, to_notify(lake.store)[0]["incident_id"], "mute", actor="ada")
    lake.add_history(values, replace=True, machine="bench-01")
    update_incidents(lake.store, lake.config)
    texts = list(map(LakeView(lake.store, lake.config).triage_text, read_incidents(lake.store)))
    assert len(texts) == 2 and all(text.startswith("Muted by ada on") for text in texts), texts


@pytest.mark.parametrize("is_new_commit", [True, False])
def test_since_is_the_date_of_a_new_commit(tmp_path, is_new_commit):
    lake, nights = LakeBuilder(tmp_path), []
    for night, value in enumerate(stepped(16, {10: 1.3})):
        commit = night if is_new_commit else 0
        made = result({}, commit).started_at - timedelta(days=300)
        nights.append(result({"sort": value}, night, commit_time=made, labels={"commit": f"c{commit:07d}"}))
    lake.collect(*nights)
    update_incidents(lake.store, lake.config)
    expected = nights[10].commit_time if is_new_commit else nights[10].started_at
    assert to_notify(lake.store)[0]["started_at"] == expected


def test_a_change_that_came_with_uncommitted_edits_blames_no_commit(tmp_path, cli):
    lake, nights = LakeBuilder(tmp_path), []
    for night, value in enumerate(stepped(16, {10: 1.3})):
        info = {UNCOMMITTED: "sort.cc"} if night >= 10 else {}
        nights.append(result({"sort": value}, night, info=info, labels={"commit": f"c{night:07d}"}))
    lake.collect(*nights)
    update_incidents(lake.store, lake.config)
    (incident,) = to_notify(lake.store)
    assert (incident["cause"], incident["commits"]) == ("edits", [])
    shown = cli("changes").out
    assert "had uncommitted edits" in shown and "c0000010" not in shown


def test_an_open_incident_is_named_after_what_is_not_back(tmp_path):
    values = {"mended": stepped(28, {10: 2, 20: 0.5}), "remains": stepped(28, {10: 1.3}, 1)}
    (incident,) = to_notify(analysed(tmp_path, values).store)
    assert incident["title"].startswith("remains") and incident["size"] == pytest.approx(0.3, abs=0.03)
