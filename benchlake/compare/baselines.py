"""Which sides a side is compared with. This needs only the `runs` rows, the pins and the config."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from benchlake.compare.figures import ENOUGH_RUNS
from benchlake.config import Config
from benchlake.lake.runs import Side, group_tracks
from benchlake.nights.times import SAME_NIGHT
from benchlake.tables.runs import Run, Track


class Past(NamedTuple):
    """The sides of a track that come before position `end`."""

    track: Track
    end: int


class BaselinePlan(NamedTuple):
    """How to find the baseline of each series of a side."""

    kind: str
    base_variant: str
    why_none: str
    offers: tuple[tuple[Side, str], ...] = ()
    """Sides with the reason for each. A series takes the first that measured it."""
    past: Past | None = None
    """Where the other series take their latest value from."""
    why_past: str = ""
    noise: tuple[Past, ...] = ()
    forks: bool = False
    """Whether the side is on a branch that starts from `past`."""
    siblings: tuple[Side, ...] = ()
    """The track's other sides of the same night and commit, which may hold the rest of its benchmarks."""


class Fork(NamedTuple):
    """What is known of where a commit left the default branch."""

    commit: str | None
    parents: Sequence[str] = ()
    merge_base: str | None = None
    time: datetime | None = None
    depth: int | None = None
    as_of: datetime | None = None
    """Where `latest` stops, so that a verdict on an old branch does not change with every later night."""

    @classmethod
    def of(cls, run: Run) -> "Fork":
        base = run.merge_base, run.merge_base_time, run.merge_base_depth
        return cls(run.commit, run.parents, *base, run.started_at)


def describe(side: Side) -> str:
    """`commit 1a2b3c4d, run 9f8e7d6c, 2026-01-31 02:00 UTC`."""
    more = f" and {len(side.runs) - 1} more" if len(side.runs) > 1 else ""
    commit = f"commit {side.commit[:12]}, " if side.commit else ""
    return f"{commit}run {side.runs[0].run_id[:8]}{more}, {side.started_at:%Y-%m-%d %H:%M} UTC"


class Timeline:
    """The sides of one track, in history order."""

    def __init__(self, track: Track, sides: Sequence[Side]) -> None:
        self.track, self.sides = track, sides
        self.position = {side.side_id: position for position, side in enumerate(sides)}

    def version(self, end: int) -> str:
        """Changes with any of the first `end` sides, and costs the same however many they are."""
        return hex(self._revision_sums[end])

    @cached_property
    def _revision_sums(self) -> list[int]:
        return list(accumulate((int(side.revision, 16) for side in self.sides), initial=0))

    @cached_property
    def _by_commit(self) -> dict[str, list[Side]]:
        found: dict[str, list[Side]] = {}
        for side in self.sides:
            if side.commit:
                found.setdefault(side.commit, []).append(side)
        return found

    @cached_property
    def _by_time(self) -> list[Side]:
        return sorted(self.sides, key=_time)

    @cached_property
    def _times(self) -> list[datetime]:
        return [side.started_at for side in self._by_time]

    def before(self, side: Side) -> Past:
        return Past(self.track, self.position[side.side_id])

    def through(self, side: Side) -> Past:
        return Past(self.track, self.position[side.side_id] + 1)

    def at_fork(self, fork: Fork) -> tuple[Past, str]:
        """The part of this default branch that a result of another branch is compared with, and why."""
        branch = self.track.branch
        # A shallow clone has no merge base, but a pull request's merge commit has it as a parent.
        for commit in [fork.merge_base] if fork.merge_base else [fork.commit, *fork.parents]:
            if commit and commit in self._by_commit:
                why = f"{branch} at or before the merge base {commit[:12]}"
                return self.through(self._by_commit[commit][-1]), why
        remark = "the merge base is not known"
        if fork.merge_base and fork.time:
            if end := self._count_up_to(fork.time, fork.depth):
                return Past(self.track, end), f"{branch} before the merge base {fork.merge_base[:12]}"
            remark = f"nothing was measured at or before the merge base {fork.merge_base[:12]}"
        end = self._count_up_to(fork.as_of, None) if fork.as_of else 0
        return Past(self.track, end or len(self.sides)), f"the latest of {branch} ({remark})"

    def _count_up_to(self, time: datetime, depth: int | None) -> int:
        if depth is None:
            return bisect_right(self.sides, time, key=lambda side: side.order[0])
        return bisect_right(self.sides, (time, depth), key=lambda side: side.order[:2])

    def _around(self, at: datetime) -> list[Side]:
        start, end = bisect_left(self._times, at - SAME_NIGHT), bisect_right(self._times, at + SAME_NIGHT)
        return self._by_time[start:end]

    def siblings(self, side: Side) -> tuple[Side, ...]:
        night = self._around(side.started_at)
        return tuple(one for one in night if one.commit == side.commit and one.side_id != side.side_id)

    def beside(self, side: Side) -> tuple[list[Side], str]:
        """The sides that match one of another variant, nearest in time first, and how they match."""
        at = side.started_at
        found, how = self._by_commit.get(side.commit or "", []), "of the same commit"
        # A base that ran in turns with it has a commit of its own, which an old candidate may have had.
        if not found or any(run.versus == self.track.variant for run in side.runs):
            found, how = self._around(at), "of the same night"
        if not found and not side.commit:  # no code tells them apart, as with two storage systems
            after = bisect_left(self._times, at)
            found = self._around(min(self._by_time[max(0, after - 1) : after + 1], key=_gap(at)).started_at)
            how = "at the nearest time"
        found = sorted(found, key=_gap(at))
        return [other for other in found if abs(other.started_at - found[0].started_at) <= SAME_NIGHT], how


def _gap(at: datetime) -> Callable[[Side], tuple[timedelta, str]]:
    return lambda side: (abs(side.started_at - at), side.side_id)


def _time(side: Side) -> datetime:
    return side.started_at


def timelines_of(runs: Iterable[Run]) -> dict[Track, Timeline]:
    return {track: Timeline(track, sides) for track, sides in group_tracks(runs).items()}


class Planner:
    def __init__(self, timelines: dict[Track, Timeline], pinned: Sequence[Side], config: Config) -> None:
        self._timelines, self._pinned, self._config = timelines, pinned, config
        defaults = [line for track, line in timelines.items() if config.is_default_branch(track.branch)]
        # After master is renamed to main, the one that is still measured counts.
        defaults.sort(key=lambda line: line.sides[-1].order)
        self._defaults = {line.track[:3]: line for line in defaults}
        self._judged_by_default = {line.track[:2] for line in defaults}

    def plans(self, side: Side) -> list[BaselinePlan]:
        variant = side.track.variant
        bases = {base for base, candidate in self._config.compare.variants if candidate == variant}
        bases |= {run.versus for run in side.runs if run.versus and run.versus != variant}
        plans = [self._baseline(side), *(self._variant(side, base) for base in sorted(bases))]
        siblings = self._timelines[side.track].siblings(side)
        return [plan._replace(siblings=siblings) for plan in plans] if siblings else plans

    def _baseline(self, side: Side) -> BaselinePlan:
        own, default = self._timelines[side.track], self._defaults.get(side.track[:3])
        past, why, why_none = own.before(side), "the previous side", "none: this is the series' first side"
        if not self._config.is_default_branch(side.track.branch):
            if default:
                past, why = default.at_fork(Fork.of(side.runs[0]))
                why_none = f"none: the series is not in {why}"
            elif side.track[:2] in self._judged_by_default:
                # Its own previous side would let a pull request pass the gate at the second try.
                why_none = "none: the default branch has no results from this machine"
                past = Past(side.track, 0)
            else:
                remark = " (the default branch has no results for this suite and variant)"
                why, why_none = why + remark, why_none + remark
        pins = (pin for pin in self._pinned if pin.track == side.track and pin.order < side.order)
        offers = tuple((pin, "the pinned side") for pin in pins)
        return BaselinePlan(
            "baseline", side.track.variant, why_none, offers, past, why, (past,), past.track != side.track
        )

    def _variant(self, side: Side, base: str) -> BaselinePlan:
        other = self._timelines.get(side.track._replace(variant=base))
        found, how = other.beside(side) if other else ([], "")
        why_none = f"none: variant {base} did not measure the series at this commit or in this night"
        if not other or not found:
            return BaselinePlan("variant", base, why_none)
        offers = tuple((match, f"variant {base} {how}") for match in found)
        # Interleaving cancels the drift from night to night, so its runs show all the noise that counts.
        if sum(run.versus == base for run in side.runs) >= ENOUGH_RUNS:
            return BaselinePlan("variant", base, why_none, offers)
        noise = (self._timelines[side.track].before(side), other.before(found[0]))
        return BaselinePlan("variant", base, why_none, offers, noise=noise)
