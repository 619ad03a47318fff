"""What to bisect: the commits and series of an incident, or those that the user names."""

from dataclasses import dataclass, replace
from typing import Literal

from benchlake.collect.marks import edited_run_ids
from benchlake.config import Config
from benchlake.errors import UsageError
from benchlake.incidents.table import find_incident
from benchlake.lake import Store, open_lake
from benchlake.lake.parquet import among, read_table, rows
from benchlake.lake.runs import read_runs
from benchlake.measure.interleave import SeriesKey
from benchlake.tables.changes import CHANGES


@dataclass(frozen=True)
class Request:
    good: str
    bad: str
    source: str = ""
    benchmark: str = ""
    """A name or pattern; empty for any."""
    metric: str = ""
    series: tuple[SeriesKey, ...] = ()
    """The series of an incident; empty for any."""
    direction: Literal["regression", "any"] = "regression"


def bisect_request(
    config: Config,
    incident: str = "",
    good: str = "",
    bad: str = "",
    source: str = "",
    benchmark: str = "",
    metric: str = "",
) -> Request:
    """Whatever is given overrides what the incident says."""
    request = Request(good, bad, source, benchmark, metric, direction="any" if benchmark else "regression")
    if incident:
        return _of_incident(open_lake(config.lake), config, incident, request)
    if not good or not bad:
        raise UsageError("give an incident, or a good and a bad commit")
    return request


def _of_incident(store: Store, config: Config, prefix: str, given: Request) -> Request:
    incident = find_incident(store, prefix)
    good, bad = given.good or incident["last_good_commit"], given.bad or incident["first_bad_commit"]
    if not good or not bad:
        raise UsageError(f"the runs of incident {prefix} name no commits: give a good and a bad commit too")
    ends = {incident["last_good_run_id"]: given.good, incident["first_bad_run_id"]: given.bad}
    taken = {run_id for run_id, commit in ends.items() if not commit}
    runs = read_runs(store)
    if edited := sorted(edited_run_ids(runs) & taken):
        raise UsageError(
            f"incident {prefix} rests on run {edited[0][:8]}, which had uncommitted edits, so no commit "
            "can be blamed: to bisect anyway, give a good and a bad commit too"
        )
    if good == bad:
        raise UsageError(
            f"incident {prefix} began between two runs of one commit, {good[:10]}, so no commit caused it: "
            "see what else changed with benchlake changes"
        )
    changes = rows(CHANGES, among(read_table(store, CHANGES), "incident_id", [incident["incident_id"]]))
    made_by = {run.source for run in runs if run.run_id == incident["first_bad_run_id"]}
    still_configured = (one.title for one in config.sources if one.command and one.title in made_by)
    return replace(
        given,
        good=good,
        bad=bad,
        source=given.source or next(still_configured, ""),
        series=() if given.benchmark else tuple(sorted(set(map(SeriesKey.of, changes)), key=str)),
        direction="regression" if incident["verdict"] == "regression" else "any",
    )
