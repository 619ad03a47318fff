"""The part of a lake that `--since`, `--benchmark` and `--machine` pick."""

from difflib import get_close_matches

from benchlake.config.compare import fits
from benchlake.curves.axes import family_of
from benchlake.errors import UsageError
from benchlake.history.dates import span_of
from benchlake.history.reader import History
from benchlake.render.names import few, full_name
from benchlake.tables.changes import ChangeRow, IncidentRow
from benchlake.tables.core import SeriesRow


class Selection:
    """A name that fits nothing is an error, so that a slip does not read as good news."""

    def __init__(self, history: History, since: str = "", benchmark: str = "", machine: str = "") -> None:
        self._runs, self.series = history.stored, history.series_rows()
        self.since = span_of(since, history.config.schedule.timezone).start if since else None
        if machine:
            machines = sorted({row["machine"] for row in self.series})
            if not (chosen := [row for row in self.series if fits(machine, row["machine"], "")]):
                raise UsageError(f'no machine is named "{machine}"; the lake has: {few(machines, 10)}')
            self.series = chosen
        if benchmark:
            self.series = _named(self.series, benchmark, history)
        self.series_ids = {row["series_id"] for row in self.series}

    def has_change(self, change: ChangeRow) -> bool:
        return change["series_id"] in self.series_ids and self._is_recent(change)

    def has_incident(self, incident: IncidentRow) -> bool:
        return not self.series_ids.isdisjoint(incident["series_ids"]) and self._is_recent(incident)

    def _is_recent(self, row: ChangeRow | IncidentRow) -> bool:
        """By its commit, or by when that was measured."""
        run = self._runs.get(row["first_bad_run_id"])
        latest = max(row["started_at"], run.started_at) if run else row["started_at"]
        return not self.since or latest >= self.since


def _named(series: list[SeriesRow], name: str, history: History) -> list[SeriesRow]:
    """By id or pattern; else by all the words, in today's name or one from before a join."""
    words = name.casefold().split()

    def is_exact(row: SeriesRow) -> bool:
        names = {row["benchmark"], family_of(row["benchmark"])}
        return row["series_id"] == history.alias(name) or any(fits(name, one, row["metric"]) for one in names)

    def has_words(row: SeriesRow) -> bool:
        text = " ".join([full_name(row), *(seam.what for seam in history.seams.get(row["series_id"], ()))])
        return all(word in text.casefold() for word in words)

    if found := list(filter(is_exact, series)) or list(filter(has_words, series)):
        return found
    nearest = get_close_matches(name, sorted({row["benchmark"] for row in series}), 5, 0)
    raise UsageError(f'no benchmark is named "{name}"; the nearest are: {few(nearest) or "none"}')
