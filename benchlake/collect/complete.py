"""The second half of collecting: place staged runs in history, and write their `runs` rows."""

import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from benchlake.collect import ci
from benchlake.collect.apart import marked
from benchlake.collect.clocks import clock_warnings
from benchlake.collect.git import Commit
from benchlake.collect.identity_notes import identity_notes
from benchlake.collect.labels import checkout_of
from benchlake.collect.marks import FURTHER_PARAMS
from benchlake.collect.plan import Plan
from benchlake.collect.rerun import left_unjudged
from benchlake.collect.rows import commit_rows, relabel
from benchlake.collect.sides import SideMaker
from benchlake.collect.stage import Staged, duplicate
from benchlake.lake import Store
from benchlake.lake.journal import record_collection
from benchlake.lake.measured import complete_run, discard_aside, file_of, replace_runs, stored_run
from benchlake.lake.order import in_history_order
from benchlake.lake.parquet import encode
from benchlake.lake.runs import group_tracks
from benchlake.nights.collection import Collection, Failure
from benchlake.secrets import redact
from benchlake.tables.core import COMMITS
from benchlake.tables.runs import Run


class Collector:
    """One night's collecting, on the machine that has the checkout."""

    def __init__(self, store: Store, plan: Plan) -> None:
        self._store, self._plan = store, plan
        self._checkout = checkout_of(plan.config)
        self._sides = SideMaker(partial(stored_run, store))
        self._new: list[Run] = []
        self._met: list[Run] = []
        self._collection = Collection(
            plan.night_id,
            plan.started_at,
            plan.kind,
            shard=plan.shard,
            shards=plan.shards,
            machine=plan.machine,
            at=plan.at,
        )

    def complete(self, batches: Iterable[Staged]) -> None:
        collection, runs = self._collection, []
        aside: set[tuple[str, str]] = set()
        replaced: dict[str, list[str]] = {}
        for staged in batches:
            runs += staged.runs
            aside |= staged.aside
            for successor, run_ids in staged.replaced.items():
                replaced.setdefault(successor, []).extend(run_ids)
            self._met += staged.met
            for run in staged.met:
                self._sides.meet(run, reopen=self._plan.kind == "backfill")
            # The worker that read an input does not know which of the config's values are secret.
            collection.failures += [replace(one, reason=redact(one.reason)) for one in staged.failures]
            collection.skipped += staged.skipped
            collection.notes = list(dict.fromkeys([*collection.notes, *staged.notes]))
        placed = {run.run_id: self._place(run) for run in reversed(runs)}  # of two copies, the first counts
        successors = []

        def is_aside(run: Run) -> bool:
            return (run.run_id, run.revision) in aside

        for run in marked(self._store, self._sides.assign(placed.values()), self._new + self._met, is_aside):
            if FURTHER_PARAMS in run.info:
                relabel(self._store, run, is_aside(run))
            if is_aside(run):
                successors.append(self._with_log(run, aside=True))
            else:
                self._note(run := self._with_log(run), complete_run(self._store, run))
        if successors or replaced:
            replace_runs(self._store, successors, replaced)
        for run in successors:
            self._note(run)
        for run in runs:
            first = placed[run.run_id]
            if run.revision != first.revision and is_aside(run):
                discard_aside(self._store, run)
            if run.source != first.source or run.track != first.track:
                self._yield_to_stored(run)

    def _with_log(self, run: Run, aside: bool = False) -> Run:
        """Write the commits that lead to the run's own, if the checkout has them."""
        if not run.commit or not (commit := self._checkout.describe(run.commit)):
            return run
        self._store.write(file_of(COMMITS, run, aside), encode(commit_rows(run, commit)))
        return replace(run, tables=list(dict.fromkeys([*run.tables, COMMITS.name])))

    def _note(self, run: Run, is_stored: bool = False) -> None:
        if is_stored or self._is_stored(run):
            self._new.append(run)
        else:
            self._yield_to_stored(run)

    def _is_stored(self, run: Run) -> bool:
        """By this same collection, perhaps in an earlier try."""
        stored = stored_run(self._store, run.run_id)
        return stored is not None and stored.collected_at == run.collected_at

    def _yield_to_stored(self, run: Run) -> None:
        """Another copy of the result was completed first, and this one may have overwritten its rows."""
        if winner := stored_run(self._store, run.run_id):
            if winner.track != run.track or FURTHER_PARAMS in winner.info:
                relabel(self._store, winner)
            self._met.append(winner)
            self._collection.skipped.append(duplicate(run.source, winner))

    def _place(self, run: Run) -> Run:
        """Add what git knows, so that ordering never needs the checkout again."""
        commit = self._checkout.describe(run.commit) if run.commit else None
        if commit is None:
            return run
        run = replace(
            run,
            commit=commit.log[0].commit,
            commit_time=commit.log[0].commit_time,
            ordered_at=commit.ordered_at,
            commit_depth=commit.depth,
            parents=commit.parents,
        )
        if self._plan.config.is_default_branch(run.branch) or not (name := self._merge_base(commit)):
            return run
        base = self._checkout.describe(name)
        if base is None:
            return replace(run, merge_base=name)
        return replace(run, merge_base=name, merge_base_time=base.ordered_at, merge_base_depth=base.depth)

    def _merge_base(self, commit: Commit) -> str | None:
        """CI knows best what it merged: a shallow clone lacks the default branch, and a reused one lags."""
        own = commit.log[0].commit
        if own != self._plan.around.ci_commit:
            return self._checkout.merge_base(own)
        merged_into = ci.merged_into(commit)
        if merged_into and self._plan.config.is_default_branch(ci.target_branch()):
            return merged_into
        return self._checkout.merge_base(own) or merged_into or ci.fork_point()

    def close(self, finished: bool = True) -> Collection:
        """Record the night in the lake. Until it is `finished`, a rerun takes over its runs."""
        collection = self._collection
        is_night = self._plan.kind == "run"
        met_again, measured_again = left_unjudged(self._store, self._new, self._met) if is_night else ([], [])
        runs = self._new + met_again
        collection.run_ids = [run.run_id for run in runs + measured_again]
        side_ids = [*(run.side_id for run in measured_again), *self._newest_sides(runs or self._met)]
        collection.side_ids = list(dict.fromkeys(side_ids))
        collection.stored_at, collection.finished = datetime.now(UTC), finished
        collection.notes += filter(None, [self._plan.around.warning, *clock_warnings(self._store, runs)])
        unrecognised = [skipped for skipped in collection.skipped if skipped.kind == "unrecognised"]
        if (
            unrecognised
            and len(unrecognised) == len(collection.skipped)
            and not (collection.run_ids or collection.failures)
        ):
            folder = os.path.dirname(min((skipped.source for skipped in unrecognised), key=len))
            collection.failures.append(Failure(folder, "missing", "none of its files is in a known format"))
        collection.failures = [replace(one, machine=collection.machine) for one in collection.failures]
        collection.notes += identity_notes(self._store, self._new)
        record_collection(self._store, collection)
        return collection

    def _newest_sides(self, runs: list[Run]) -> list[str]:
        return [sides[-1].side_id for sides in group_tracks(in_history_order(self._store, runs)).values()]
