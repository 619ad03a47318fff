"""Verifies a lake, mends what can be mended without loss, and rebuilds what is derived."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from benchlake.collect.restore import restore_file, restore_run
from benchlake.collect.rows import relabel
from benchlake.config import Config
from benchlake.errors import InputError
from benchlake.lake import Store, open_lake
from benchlake.lake.journal import collection_ids, read_intact, record_path
from benchlake.lake.measured import MEASURED, remove_run, stored_run, unfinished_ids
from benchlake.lake.measurements import packed_revisions
from benchlake.lake.parquet import EMPTY, names_in, path_of, read_file, read_metadata, rows, write_table
from benchlake.lake.pruned import Pruned, pruned_remains, read_pruned
from benchlake.lake.raw import read_raw
from benchlake.lake.replacing import FOLDER, staged_files
from benchlake.lake.runs import stored_runs, withdrawn_ids
from benchlake.lake.small_tables import lost_rows, rolled_up_row
from benchlake.lake.writers import alone, is_collecting
from benchlake.nights.times import is_future
from benchlake.tables.catalog import TABLES
from benchlake.tables.core import COMMITS, EVENTS, SAMPLES, SUMMARIES
from benchlake.tables.io import IO_STEPS
from benchlake.tables.runs import RUNS, Run
from benchlake.tables.spec import AnyTable
from benchlake.upkeep.derived import update_derived

_MISSING = "it is missing"
_MISCOUNTED = "it does not hold the samples that the run's summaries count"


@dataclass(frozen=True)
class Fault:
    path: str
    cause: str
    remedy: str
    """What was done or, if it is not `mended`, what to do."""
    mended: bool


@dataclass
class Checked:
    runs: int = 0
    findings: list[Fault] = field(default_factory=list)
    rebuilt: bool = False
    being_collected: int = 0
    """The unfinished runs that were left alone, because a collection is under way."""

    @property
    def ok(self) -> bool:
        return all(finding.mended for finding in self.findings)


def check_lake(config: Config, repair: bool = False) -> Checked:
    """Only with `repair` are measured files and events touched; a damaged one is kept in `damaged/`."""
    open_lake(config.lake)  # refuses to make a lake where there is none
    store = open_lake(config.lake, create=True)
    checker = _Checker(store, config, repair)
    with alone(store):
        checker.check()
    if not checker.unusable:
        update_derived(store, config, rebuild=True)
        checker.result.rebuilt = True
    return checker.result


class _Checker:
    def __init__(self, store: Store, config: Config, repair: bool) -> None:
        self._store, self._config, self._repair = store, config, repair
        self.unusable = False
        self.result = Checked()

    def check(self) -> None:
        for table in TABLES.values():
            self._check_folder(table)
        self._check_journal()
        if not self.unusable:
            self._check_waiting_rows()
            self._check_lost_events()
        if not self.unusable:
            self._check_unfinished()
        if self.unusable:
            return
        for run_id in withdrawn_ids(self._store) | pruned_remains(self._store):
            remove_run(self._store, run_id)  # a withdrawal or a prune may have been cut short
        runs = stored_runs(self._store)
        self.result.runs = len(runs)
        pruned = read_pruned(self._store)
        for run in runs:
            self._check_run(run, pruned)
        self._check_inputs([run for run in runs if run.run_id not in pruned.inputs_of])

    def _found(
        self, path: str, cause: str, done: str = "", advice: str = "run: benchlake check --repair"
    ) -> None:
        self.result.findings.append(Fault(path, cause, done or advice, bool(done)))

    def _load(self, table: AnyTable, name: str) -> pa.Table | str:
        """The file's rows, or what is wrong with it."""
        try:
            data = read_file(self._store, path_of(table, name))
        except FileNotFoundError:
            return _MISSING
        except InputError:
            return "it is damaged"
        return data if data.schema.equals(table.schema) else "its columns are not those of the table"

    def _set_aside(self, path: str) -> None:
        if self._store.exists(path):
            self._store.write(f"damaged/{path}", self._store.read(path))
            self._store.delete(path)

    def _found_useless(self, path: str, cause: str) -> None:
        if self._repair:
            self._set_aside(path)
        self._found(path, cause, "moved to damaged/" * self._repair)

    def _check_folder(self, table: AnyTable) -> None:
        for name in self._store.list(table.name, deep=True):
            if "/" in name or not name.endswith(".parquet"):
                self._found_useless(f"{table.name}/{name}", "it is not benchlake's, and breaks plain readers")
        if isinstance(fault := self._load(table, EMPTY), str):
            write_table(self._store, table, EMPTY, [])
            self._found(path_of(table, EMPTY), fault, "written again")
        for name in () if table in MEASURED else names_in(self._store, table):
            # One that is missing now has been removed by another writer.
            if isinstance(fault := self._load(table, name), str) and fault != _MISSING:
                self._mend_file(table, name, fault)

    def _mend_file(self, table: AnyTable, name: str, fault: str) -> None:
        path = path_of(table, name)
        if table.kind == "derived":
            self._store.delete(path)
            self._found(path, fault, "rebuilt")
        elif not self._repair:
            self.unusable |= table in (RUNS, EVENTS)
            self._found(path, fault)
        else:
            self._set_aside(path)
            if copy := rolled_up_row(self._store, table, name):
                write_table(self._store, table, name, copy)
                self._found(path, fault, "restored from its rollup")
            elif table is RUNS and restore_run(self._store, self._config, name):
                self._found(path, fault, "its labels were restored from measurements")
            else:
                self._found(path, fault, "moved to damaged/")

    def _check_journal(self) -> None:
        for night_id in collection_ids(self._store):
            if not read_intact(self._store, night_id):
                self._found_useless(record_path(night_id), "it is damaged")

    def _check_waiting_rows(self) -> None:
        """In earlier releases, a `--replace` that broke off left only the run's row, in `replacing/`."""
        for name in [name for name in self._store.list(FOLDER) if re.fullmatch(r"\w+\.parquet", name)]:
            path, cause = f"{FOLDER}/{name}", "the replacement of this run was cut short"
            if not self._repair:
                self._found(path, cause)
                continue
            successor = read_metadata(self._store, path).get("successor", "")
            with suppress(InputError):
                for run in rows(RUNS, read_file(self._store, path)):
                    if not (stored_run(self._store, run.run_id) or stored_run(self._store, successor)):
                        tables = [name for name in run.tables if name != COMMITS.name]
                        write_table(self._store, RUNS, run.run_id, [asdict(replace(run, tables=tables))])
            self._set_aside(path)
            self._found(path, cause, "the run counts again")

    def _check_lost_events(self) -> None:
        """One from the future may be deleted."""
        for event in rows(EVENTS, lost_rows(self._store, EVENTS)):
            if not is_future(event.at):
                self._mend_file(EVENTS, event.event_id, _MISSING)

    def _check_unfinished(self) -> None:
        """Files without a `runs` row: it was lost, or never written."""
        store = self._store
        if (staged_files(store) or unfinished_ids(store)) and is_collecting(store):
            self.result.being_collected = len(unfinished_ids(store).union(staged_files(store).values()))
            return
        for path in staged_files(store):  # they never counted, and their inputs are kept
            store.delete(path)
        unfinished = unfinished_ids(store) - withdrawn_ids(store) - read_pruned(store).runs
        lost = unfinished & {*lost_rows(store, RUNS)["run_id"].to_pylist(), *packed_revisions(store)}
        for run_id in sorted(lost):
            self._mend_file(RUNS, run_id, _MISSING)
        advice = "collect its input again to complete it, or run: benchlake check --repair"
        for run_id in sorted(unfinished - lost):
            for table in MEASURED if self._repair else ():
                self._set_aside(path_of(table, run_id))
            done = "moved to damaged/" * self._repair
            self._found(path_of(SAMPLES, run_id), "its run was never completed", done, advice)

    def _check_run(self, run: Run, pruned: Pruned) -> None:
        loaded = {name: self._load(TABLES[name], run.run_id) for name in run.tables}
        if run.run_id in pruned.steps_of and not self._store.exists(path_of(IO_STEPS, run.run_id)):
            loaded.pop(IO_STEPS.name, None)
        faults = {name: fault for name, fault in loaded.items() if isinstance(fault, str)}
        samples: pa.Table = loaded[SAMPLES.name]
        summaries: pa.Table = loaded[SUMMARIES.name]
        if not faults and len(samples) != (pc.sum(summaries["count"]).as_py() or 0):
            faults[SAMPLES.name] = _MISCOUNTED
        for name, fault in faults.items():
            self._mend_run_file(run, TABLES[name], fault, pruned)
        paths = [path_of(table, run.run_id) for table in (SAMPLES, SUMMARIES)]
        if not faults and any(
            read_metadata(self._store, path).get("track") != run.track.track_id for path in paths
        ):
            if self._repair:
                relabel(self._store, run)
            self._found(paths[0], "its series ids do not fit the run's labels", "corrected" * self._repair)

    def _mend_run_file(self, run: Run, table: AnyTable, fault: str, pruned: Pruned) -> None:
        path = path_of(table, run.run_id)
        if not self._repair:
            self._found(path, fault)
        else:
            if self._store.exists(path):
                self._store.write(f"damaged/{path}", self._store.read(path))
            if origin := restore_file(self._store, self._config, run, table):
                self._found(path, fault, f"restored from {origin}")
                return
            advice = "nothing in the lake holds its rows, so restore it from a backup"
            if table is COMMITS:
                advice = f"run this again in a checkout that has commit {run.commit}, or restore a backup"
            elif table is SAMPLES:
                advice += f"; or give up what is left of the run with: benchlake withdraw {run.run_id}"
            if table is not COMMITS and run.raw and self._store.exists(run.raw):
                commit = f" --commit {run.commit}" if run.commit else ""
                advice = (
                    "its input reads otherwise today, so restore a backup, or take today's reading with: "
                    f"benchlake run --replace {self._store.address(run.raw)}{commit}"
                )
            elif table is not COMMITS and run.run_id in pruned.inputs_of:
                advice = f"its input was pruned, and {advice}"
            self._found(path, fault, advice=advice)
        # A rebuild keeps what `measurements` has of unreadable samples, but would copy wrong ones over it.
        self.unusable |= table is not SAMPLES or fault == _MISCOUNTED

    def _check_inputs(self, runs: list[Run]) -> None:
        for path, source in {run.raw: run.source for run in runs if run.raw}.items():
            try:
                read_raw(self._store, path)
            except InputError:
                if self._repair:
                    self._set_aside(path)
                self._found(
                    path,
                    "the kept input is missing or damaged",
                    advice=f"after --repair, collect {source} again",
                )
