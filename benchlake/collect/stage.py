"""The first half of collecting: read inputs and write their rows. Any worker can do it.

The runs do not count yet: `complete.py` groups them into sides and writes their `runs` rows.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from benchlake import readers
from benchlake.collect import identity
from benchlake.collect.describe import Origin, describe
from benchlake.collect.growth import Growth, growth_of
from benchlake.collect.labels import label
from benchlake.collect.marks import INPUT_PATH, path_read
from benchlake.collect.path_labels import with_path_labels
from benchlake.collect.plan import Item, Plan, reason_of
from benchlake.collect.preview import finish
from benchlake.collect.replace import Replacer, inherit
from benchlake.collect.rows import tables_of, write_rows
from benchlake.collect.upgrade.continuity import Continuity
from benchlake.errors import InputError, StillWriting, UnknownFormat
from benchlake.lake import Store
from benchlake.lake.measured import stored_run
from benchlake.lake.pruned import PruneWatch, record_return
from benchlake.lake.raw import RawInput, read_raw
from benchlake.lake.runs import withdrawn_ids
from benchlake.nights.collection import Failure, FailureKind, Skipped
from benchlake.plumbing.garbage import no_collector
from benchlake.results import Result
from benchlake.tables.runs import Run


@dataclass
class Staged:
    """What became of some inputs."""

    failures: list[Failure] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    met: list[Run] = field(default_factory=list)
    """Stored runs that were met again."""
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    aside: set[tuple[str, str]] = field(default_factory=set)
    """The id and revision of each run that was written aside."""
    replaced: dict[str, list[str]] = field(default_factory=dict)
    """The stored runs that are to go, under the id of their successor."""


class Stager:
    def __init__(self, store: Store, plan: Plan) -> None:
        self._store, self._plan = store, plan
        plan.config.remember_secrets()  # a worker has loaded no config
        self._prunes = PruneWatch(store)
        self._withdrawn = withdrawn_ids(store)
        self._replacer = Replacer(store)
        self._done: dict[str, Run] = {}
        self._continuity = Continuity(store, plan.config)
        self.staged = Staged()

    def add_item(self, item: Item) -> None:
        """A bad input becomes a failure, and the rest go on."""
        for path in self._paths_of(item):
            self._add_input(item, path)

    def _paths_of(self, item: Item) -> list[str]:
        """A path may name the benchmark, so a kept input is read under each path that it came from."""
        location = item.found.location
        is_kept = location.startswith(self._store.address("raw/"))
        runs = self._replacer.readings_of(location.removeprefix(self._store.address(""))) if is_kept else []
        return sorted(set(map(path_read, runs))) or [location]

    def _add_input(self, item: Item, path: str) -> None:
        info = {INPUT_PATH: path} if path != item.source else {}
        origin = Origin(item.source, item.labels, None, item.output, info)
        try:
            bundle = replace(self._load(item), name=path)
            arrived, bundle = bundle.files, readers.without_secrets(bundle, item.read)
            origin = replace(origin, input=RawInput(self._store, bundle.files, bundle.folder, arrived))
            has_changed = item.last_raw not in ("", origin.raw)
            growth = growth_of(self._store, bundle, item.last_raw) if has_changed else None
            results = readers.read(bundle, item.read)
            del arrived, bundle  # a large input need not stay in memory while its rows are written
            self._add_results(item, results, replace(origin, given=self._labels_of(item)), growth)
        except StillWriting as error:
            self.staged.skipped.append(Skipped(item.source, "waiting", error.cause))
        except InputError as error:
            if isinstance(error, UnknownFormat) and not item.found.named:
                self.staged.skipped.append(Skipped(item.source, "unrecognised", error.cause))
                return
            with suppress(InputError):  # its path does not fit
                for result in readers.salvage(error):
                    self._add(result, replace(origin, given=self._labels_of(item)))
            self._fail(origin, "unreadable", reason_of(error, item.found.location))

    def _add_results(
        self, item: Item, results: Sequence[Result], origin: Origin, growth: Growth | None
    ) -> None:
        run_ids = [self._run_id(result, origin) for result in results]
        current, met = set(run_ids), len(self.staged.met)
        outdated = self._outdated(item, growth.raw, current) if growth else []
        origin = replace(origin, aside=bool(outdated))
        for run_id, result in zip(run_ids, results, strict=True):
            beginnings = self._beginning_of(result, origin, growth, outdated) if growth else []
            beginnings = beginnings or self._replacer.unfinished_jobs(result, item.found.location)
            self._add(result, origin, run_id, [run for run in beginnings if run.run_id not in current])
        for run in self._outdated(item, growth.raw, current) if growth and growth.was_cut else ():
            self._supersede(run, run_ids[-1])
        # A new run has kept its input. Keeping that of a known one mends a loss, but must not undo a prune.
        is_named = any(run.raw == origin.raw for run in self.staged.met[met:])
        if is_named and origin.raw not in self._prunes.pruned.inputs:
            origin.keep_input()
        if self._plan.replace and origin.raw:
            self._drop_earlier_readings(item, origin.raw, current)

    def _outdated(self, item: Item, raw: str, current: set[str]) -> list[Run]:
        """The stored runs that were made of `raw` at the item's place, and that it does not give today."""
        runs = self._replacer.readings_of(raw)
        return [run for run in runs if run.source == item.found.location and run.run_id not in current]

    def _beginning_of(self, result: Result, origin: Origin, growth: Growth, outdated: list[Run]) -> list[Run]:
        """Takes out of `outdated` the run that was read of the result's beginning, if there is one."""
        plan = self._plan
        labels, at = label(result, origin.given, plan.around), plan.at or result.started_at
        for run in sorted(outdated, key=lambda run: run.collected_at, reverse=True):
            if growth.continues(run, result, labels, at, plan.started_at):
                outdated.remove(run)
                return [run]
        return []

    def _fail(self, origin: Origin, kind: FailureKind, reason: str) -> None:
        origin.keep_input()
        self.staged.failures.append(Failure(origin.source, kind, reason, origin.log or origin.raw or ""))

    def _load(self, item: Item) -> readers.Bundle:
        location = item.found.location
        kept = location.startswith(self._store.address("raw/"))  # to be read again by a mended reader
        if path := item.shipped or (kept and location.removeprefix(self._store.address(""))):
            return readers.Bundle(location, *read_raw(self._store, path))
        return readers.load(item.found, item.read)

    def _labels_of(self, item: Item) -> dict[str, str]:
        """A command's output and a kept input have no path of the user's."""
        location = item.found.location
        if item.output or location.startswith(self._store.address("raw/")):
            return item.labels
        return with_path_labels(item.labels, location, item.read.path_labels, self._plan.config)

    def add_result(self, result: Result, source: str, given: dict[str, str]) -> str:
        """Stage a result that was read from no input. Returns its run id."""
        return self._add(result, Origin(source, given))

    def _add(self, result: Result, origin: Origin, run_id: str = "", beginnings: Sequence[Run] = ()) -> str:
        """Stage one result, unless the lake has or refuses it, in place of the runs that were read of its
        `beginnings`. Returns its run id."""
        run_id, source = run_id or self._run_id(result, origin), origin.source
        if not result.samples.measures and not result.failed and len(tables_of(result)) == 2:
            causes = "; ".join(": ".join(filter(None, problem[1:])) for problem in result.problems[:3])
            self._fail(origin, "silent", f"it holds no measured value{causes and f' ({causes})'}")
        elif run_id in self._withdrawn:
            self.staged.skipped.append(Skipped(source, "withdrawn", f"run {run_id} was withdrawn", run_id))
        elif run_id in self._done:
            self.staged.skipped.append(duplicate(source, self._done[run_id]))
        elif (stored := stored_run(self._store, run_id)) and not self._plan.replace:
            self._meet(source, stored)
        elif self._stays_pruned(run_id, result, origin):
            reason = "it was collected before, and pruned; --replace collects it again"
            self.staged.skipped.append(Skipped(source, "pruned", reason, run_id))
        else:
            earlier = stored or next(iter(beginnings), None) or self._under_other_id(result, origin.raw)
            result = finish(result, self._plan.config)
            run = describe(self._plan, run_id, result, origin, earlier, self.staged.notes)
            if stored and stored.revision == run.revision:
                self._meet(source, stored)
            else:
                self._write(run, self._continuity.renamed(result, run.track), origin, earlier)
        for beginning in beginnings:
            self._supersede(beginning, run_id)
        return run_id

    def _run_id(self, result: Result, origin: Origin) -> str:
        plan, content, output = self._plan, identity.content_id(result), origin.output
        commit = plan.around.commit_in_id(result, origin.given)
        run_id = identity.run_id(content, bool(result.started_at), commit, output.execution if output else "")
        if output and not result.started_at:  # each execution is a new run
            return run_id
        return self._continuity.run_id(result, content, origin.raw, commit, plan.replace) or run_id

    def _stays_pruned(self, run_id: str, result: Result, origin: Origin) -> bool:
        """A dated result is known by its input's bytes too: after an upgrade its id may be another, and the
        lake cannot learn that from an input that it no longer has."""
        if self._plan.replace or not origin.raw:
            return False
        self._prunes.catch_up()
        pruned = self._prunes.pruned
        is_known = origin.input and not pruned.inputs.isdisjoint((origin.raw, origin.input.unmasked_path))
        return run_id in pruned.runs or bool(result.started_at and is_known)

    def _meet(self, source: str, stored: Run) -> None:
        self.staged.met.append(stored)
        self.staged.skipped.append(duplicate(source, stored))

    def _write(self, run: Run, result: Result, origin: Origin, earlier: Run | None) -> None:
        if earlier:
            self._supersede(earlier, run.run_id)
            run = inherit(run, earlier)
        if aside := any((earlier, origin.aside, self._plan.replace)):
            self.staged.aside.add((run.run_id, run.revision))
        self._prunes.until_undisturbed(partial(self._write_files, run, result, origin, aside))
        self._done[run.run_id] = run
        self.staged.runs.append(run)

    def _write_files(self, run: Run, result: Result, origin: Origin, aside: bool) -> None:
        if run.run_id in self._prunes.pruned.runs:
            record_return(self._store, run.run_id)
        origin.keep_input()
        write_rows(self._store, run, result, aside)

    def _supersede(self, earlier: Run, successor_id: str) -> None:
        """It counts until its successor does."""
        self._replacer.take(earlier)
        self.staged.replaced.setdefault(successor_id, []).append(earlier.run_id)
        self.staged.notes.append(f"{earlier.source}: replaced run {earlier.run_id}")

    def _under_other_id(self, result: Result, raw: str | None) -> Run | None:
        return self._replacer.under_other_id(result, raw) if self._plan.replace and raw else None

    def _drop_earlier_readings(self, item: Item, raw: str, current: set[str]) -> None:
        """Runs that another reader or mapping once made of this input, under the same commits."""
        taken = (*self.staged.runs, *self.staged.met)
        successors = {run.commit: run.run_id for run in taken if run.run_id in current}
        for run in self._outdated(item, raw, current):
            if run.commit in successors:
                self._supersede(run, successors[run.commit])


def duplicate(source: str, run: Run) -> Skipped:
    return Skipped(source, "duplicate", f"already collected as run {run.run_id}", run.run_id)


def stage_items(store: Store, plan: Plan, items: Sequence[Item]) -> Staged:
    stager = Stager(store, plan)
    for item in items:
        with no_collector():
            stager.add_item(item)
    return stager.staged
