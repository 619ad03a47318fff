"""Makes a side's file of `comparisons`, and says whether a stored one is still right. It writes nothing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from benchlake import __version__
from benchlake.compare.baselines import BaselinePlan, Planner
from benchlake.compare.pairing import pair
from benchlake.compare.pins import read_pins
from benchlake.compare.sides import Candidate, SideReader, furthest
from benchlake.compare.unlike import ignoring_params
from benchlake.config import Config
from benchlake.history.reader import History
from benchlake.ids import digest
from benchlake.lake import open_store
from benchlake.lake.parquet import encode, to_arrow
from benchlake.lake.runs import Side
from benchlake.tables.comparisons import COMPARISONS


class Compared(NamedTuple):
    side_id: str
    version: str
    """How many sides its rows looked back, then a digest of all that they read."""
    file: bytes


class Comparer:
    def __init__(self, history: History) -> None:
        self._lake = SideReader(history)
        self.sides = {side.side_id: side for sides in history.tracks.values() for side in sides}
        pinned = [side for side, _ in read_pins(history.store, self.sides.values())]
        self._planner = Planner(self._lake.timelines, pinned, history.config)
        self._settings = _settings(history.config)

    def __reduce__(self) -> tuple[Callable[..., "Comparer"], tuple[object, ...]]:
        """A worker process reads the lake for itself. If that has changed, its versions say so."""
        return _of_lake, (self._lake.history.store.location, self._lake.history.config)

    def is_current(self, side: Side, version: str) -> bool:
        reach = version.partition(":")[0]
        plans = self._planner.plans(side)
        return version == self._version(side, plans, int(reach) if reach.isdecimal() else None)

    def compare_all(self, side_ids: Sequence[str]) -> list[Compared]:
        """Leaves out the sides that have gone."""
        return [self._compare(self.sides[side_id]) for side_id in side_ids if side_id in self.sides]

    def _compare(self, side: Side) -> Compared:
        lake, plans = self._lake, self._planner.plans(side)
        formats, environments = {run.format for run in side.runs}, [run.environment for run in side.runs]
        candidate, parts, reaches = Candidate(lake.measured(side), formats, environments), [], []
        for plan in plans:
            base = lake.baseline(plan, candidate)
            if plan.kind == "variant":  # within one history, other parameters stay another series
                base, _ = ignoring_params(lake.catalogue, base, candidate.measured)
            labels = {"side_id": side.side_id, "kind": plan.kind, "base_variant": plan.base_variant}
            labels |= side.track._asdict()
            parts.append(pair(lake.catalogue, base, candidate.measured, plan.why_none, labels))
            reaches.append(base.reach)
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        file = bytes(encode(to_arrow(COMPARISONS, columns)))
        return Compared(side.side_id, self._version(side, plans, furthest(reaches)), file)

    def _version(self, side: Side, plans: Sequence[BaselinePlan], reach: int | None) -> str:
        """`reach` is None if the rows looked at all earlier sides."""
        inputs: list[object] = [self._settings, side.revision]
        for plan in plans:
            inputs += [plan.kind, plan.base_variant, plan.why_none, plan.why_past]
            inputs.append([(offer.revision, why) for offer, why in plan.offers])
            inputs.append([mate.revision for mate in plan.mates])
            for past in filter(None, (plan.past, *plan.noise)):
                start = 0 if reach is None else max(0, past.end - reach)
                inputs.append(self._lake.timelines[past.track].version(start, past.end))
        return f"{reach}:{digest(inputs)}"


def _of_lake(location: str, config: Config) -> Comparer:
    return Comparer(History(open_store(location), config))


def _settings(config: Config) -> str:
    compare = config.compare
    patterns = [*config.better.items(), *compare.min_changes.items()]  # a list, as their order counts
    return digest(
        __version__, compare.baseline, compare.min_change, compare.alpha, patterns, compare.ignore_params
    )
