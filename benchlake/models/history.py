"""When models changed: from one collection of a source to the next, and between two sides of a benchmark."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from benchlake.errors import InputError
from benchlake.lake import Store
from benchlake.lake.journal import read_collection
from benchlake.lake.parquet import read_rows, read_table, records
from benchlake.lake.runs import Side, group_tracks, read_runs
from benchlake.models import upgrade
from benchlake.models.differences import Difference, diff, in_words
from benchlake.nights.collection import Collection
from benchlake.nights.times import LONGEST_PAUSE
from benchlake.tables.models import FINGERPRINTS, FORMAT, FingerprintRow
from benchlake.tables.runs import Run, Track


@dataclass(frozen=True)
class ModelChange:
    path: str
    kind: Literal["added", "removed", "changed"]
    run: Run
    """The run of the `models` source that first showed it."""
    model_hash: str
    """Empty once it is removed."""
    differences: Sequence[Difference] = ()
    replaces: str = ""
    """The path of the model before, if that was another: `export/7` after `export/6`."""

    @property
    def what(self) -> str:
        if self.kind != "changed":
            return self.kind
        return (f"replaces {self.replaces}; " if self.replaces else "") + in_words(self.differences)

    def to_json(self) -> dict[str, object]:
        facts = {"path": self.path, "kind": self.kind, "run_id": self.run.run_id, "at": self.run.started_at}
        return facts | {"differences": [item._asdict() for item in self.differences]}

    def __str__(self) -> str:
        if self.kind == "changed":
            return f"Model {self.path} changed: {self.what}."
        return f"Model {self.path} was {self.kind}."


class _Sighting(NamedTuple):
    model_hash: str
    format: str
    run: Run


class Models:
    """The lake's models through time. Make one, and ask it many questions: it reads each file once."""

    def __init__(self, store: Store, runs: Iterable[Run] | None = None) -> None:
        self._store = store
        self._runs = read_runs(store) if runs is None else sorted(runs, key=lambda run: run.order)
        self._sightings: dict[str, dict[str, _Sighting]] = {}
        self._placed: dict[tuple[Track, str], int] = {}

    @cached_property
    def _lines(self) -> dict[tuple[Track, str], list[Run]]:
        """For each source and track, the runs in which the models differ from the run before."""
        lines: dict[tuple[Track, str], list[Run]] = {}
        for run in self._runs:
            if run.format == FORMAT:
                line = lines.setdefault((run.track, run.source), [])
                if not line or _state(line[-1]) != _state(run):
                    line.append(run)
        return lines

    @cached_property
    def _benchmarks(self) -> dict[Track, list[Side]]:
        return group_tracks(run for run in self._runs if run.format != FORMAT)

    def history(self, limit: int = 100) -> list[ModelChange]:
        """What happened to every model, oldest first, in the last `limit` changes of each source."""
        changes = [
            change
            for line in self._lines.values()
            for at in range(max(len(line) - limit, 0), len(line))
            for change in self._between(line, at - 1, at)
        ]
        return sorted(changes, key=lambda change: change.run.order)

    def changed_in(self, collection: Collection) -> list[ModelChange]:
        """For the summary. A source's first collection adds nothing."""
        new, sides = set(collection.run_ids), set(collection.side_ids)
        return [
            change
            for line in self._lines.values()
            for at, run in enumerate(line)
            if run.run_id in new or run.side_id in sides
            for change in self._between(line, at - 1, at)
            if at or change.kind == "changed"
        ]

    def between(self, before: Side, after: Side) -> list[ModelChange]:
        """How the models that were in force when `before` and `after` were measured differ."""
        changes: list[ModelChange] = []
        for line in self._lines_for(after.track):
            old, new = self._in_force(line, before), self._in_force(line, after)
            if old is not None and new is not None and old != new:
                changes += self._between(line, old, new)
        return list({str(change): change for change in changes}.values())

    def _lines_for(self, track: Track) -> list[list[Run]]:
        """Models count for a track unless a label of theirs ties them to other benchmarks."""
        if not (keys := list(self._lines)):
            return []
        for label in ("branch", "machine", "suite", "variant"):
            own, taken = getattr(track, label), {getattr(other, label) for other in self._benchmarks}
            if label == "branch" or any(getattr(key[0], label) == own for key in keys):
                keys = [key for key in keys if getattr(key[0], label) not in taken - {own}]
        return [self._lines[key] for key in keys]

    def _in_force(self, line: list[Run], side: Side) -> int | None:
        sides = self._benchmarks.get(side.track, [])
        at = bisect_left(sides, side.order, key=lambda other: other.order)
        for run in line:
            if (side.track, run.run_id) not in self._placed:
                self._placed[side.track, run.run_id] = self._first_side(run, sides)
        begun = [(self._placed[side.track, run.run_id], index) for index, run in enumerate(line)]
        return max((pair for pair in begun if pair[0] <= at), default=(0, None))[1]

    def _first_side(self, run: Run, sides: list[Side]) -> int:
        """The first of `sides` that was measured with the models of `run`.

        Results are usually older than the fingerprints that are collected with them, so times come last.
        """
        together = self._collected_with(run)
        for at in reversed(range(len(sides))):
            if sides[at].side_id in together:
                return at
        same_commit = [at for at, side in enumerate(sides) if run.commit and side.commit == run.commit]
        if len(same_commit) == 1:
            return same_commit[0]
        at = bisect_left(sides, run.order, key=lambda side: side.order)
        if at and sides[at - 1].commit in (run.commit, None):
            # Fingerprinted straight after a measurement, rather than ahead of the next one.
            last = sides[at - 1].started_at
            neighbours = [side.started_at for side in sides[at : at + 1] or sides[max(at - 2, 0) : at - 1]]
            if run.started_at - last < min([LONGEST_PAUSE, *(abs(time - last) / 4 for time in neighbours)]):
                return at - 1
        return at

    def _collected_with(self, run: Run) -> list[str]:
        with suppress(FileNotFoundError, InputError):  # the night may have broken off before its record
            return read_collection(self._store, run.info.get("night_id", "unknown")).side_ids
        return []

    def _seen_in(self, run: Run) -> dict[str, _Sighting]:
        if run.run_id not in self._sightings:
            rows = records(
                read_table(self._store, FINGERPRINTS, [run.run_id], ["path", "model_hash", "format"])
            )
            self._sightings[run.run_id] = {
                r["path"]: _Sighting(r["model_hash"], r["format"], run) for r in rows
            }
        return self._sightings[run.run_id]

    def _known(self, line: list[Run], at: int) -> dict[str, _Sighting]:
        """By path. A model that could not be read that night keeps its last known state."""
        known: dict[str, _Sighting] = {}
        for run in reversed(line[: at + 1]):
            known = self._seen_in(run) | known
            if run.info.get("complete") != "no":
                break
        return known

    def _known_elsewhere(self, run: Run) -> dict[str, _Sighting]:
        """What the track's other sources saw last: a history follows a model's path, however it was named."""
        known: list[tuple[str, _Sighting]] = []
        for (track, source), line in self._lines.items():
            if track == run.track and source != run.source:
                known += self._known(line, sum(other.order < run.order for other in line) - 1).items()
        return dict(sorted(known, key=lambda pair: pair[1].run.order))

    def _between(self, line: list[Run], earlier: int, later: int) -> Iterator[ModelChange]:
        old, new, run = self._known(line, earlier), self._known(line, later), line[later]
        if new.keys() - old.keys():
            elsewhere = self._known_elsewhere(run).items()
            old = {path: seen for path, seen in elsewhere if _successor(path, seen, new) in new} | old
        if earlier >= 0 and upgrade.read_files_apart(line[earlier]):
            successors = {_successor(path, seen, new) for path, seen in old.items()}
            unseen = {path for path, seen in new.items() if seen.format in upgrade.NEW_FORMATS} - successors
            new = {path: seen for path, seen in new.items() if path not in unseen}  # they were there before
        yield from self._of_joined_files(old, new, run)
        gone, came = sorted(old.keys() - new.keys()), sorted(new.keys() - old.keys())
        pairs = [(path, path) for path in sorted(old.keys() & new.keys())]
        if len(gone) == len(came) == 1:
            pairs.append((gone.pop(), came.pop()))
        pairs = [(was, now) for was, now in pairs if old[was].model_hash != new[now].model_hash]
        full = self._rows({seen.run.run_id for was, now in pairs for seen in (old[was], new[now])})
        for was, now in pairs:
            differences = diff(full[old[was].run.run_id, was], full[new[now].run.run_id, now])
            if upgrade.dropped_nulls(old[was].run):
                differences = [
                    item for item in differences if (item.change, item.detail) != ("added", "null")
                ]
            if differences:
                replaces = "" if was == now else was
                yield ModelChange(now, "changed", run, new[now].model_hash, differences, replaces)
        yield from (ModelChange(path, "added", run, new[path].model_hash) for path in came)
        yield from (ModelChange(path, "removed", run, "") for path in gone)

    def _of_joined_files(
        self, old: dict[str, _Sighting], new: dict[str, _Sighting], run: Run
    ) -> list[ModelChange]:
        """The changes of models whose files an earlier release read apart. Takes them out of both."""
        files = defaultdict(list)
        for path, seen in old.items():
            successor = _successor(path, seen, new)
            if successor in new and _is_joined(seen, new[successor]):
                files[successor].append(path)
        changes = []
        for successor, paths in files.items():
            was_joined, whole = successor in old and successor not in paths, new[successor]
            parts = {path: old.pop(path) for path in paths}
            for path in paths if was_joined else (*paths, successor):
                new.pop(path, None)
            if was_joined:  # a night with a failure carried the files' last state along
                continue
            full = self._rows({seen.run.run_id for seen in (whole, *parts.values())})
            rows = (full[seen.run.run_id, path] for path, seen in parts.items())
            found = [
                item
                for row in rows
                for item in upgrade.differences_in(row, full[whole.run.run_id, successor])
            ]
            changes += [ModelChange(successor, "changed", run, whole.model_hash, found)] if found else []
        return changes

    def _rows(self, run_ids: set[str]) -> dict[tuple[str, str], FingerprintRow]:
        found = read_rows(self._store, FINGERPRINTS, sorted(run_ids))
        return {(row["run_id"], row["path"]): row for row in found}


def _is_joined(file: _Sighting, whole: _Sighting) -> bool:
    return upgrade.read_files_apart(file.run) and whole.format in upgrade.NEW_FORMATS


def _successor(path: str, seen: _Sighting, new: dict[str, _Sighting]) -> str:
    """The path that a model has today: its folder's, if it has become a part of that."""
    folder = upgrade.folder_of(path)
    is_read_alone = path in new and new[path].run is not seen.run
    return folder if not is_read_alone and folder in new and _is_joined(seen, new[folder]) else path


def _state(run: Run) -> tuple[str, str, bool, bool]:
    return (
        run.info.get("models_hash", run.run_id),
        run.info.get("complete", ""),
        upgrade.read_files_apart(run),
        upgrade.dropped_nulls(run),
    )
