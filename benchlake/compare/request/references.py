"""Runs, commits and branches of the lake, as users name them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import reduce

from benchlake.collect.identity import content_id, run_id
from benchlake.collect.labels import checkout_of
from benchlake.collect.preview import Preview
from benchlake.collect.upgrade.continuity import Continuity
from benchlake.compare.baselines import BaselinePlan, Fork, Past, describe
from benchlake.compare.figures import ENOUGH_RUNS
from benchlake.compare.pairing import Baseline, Measured
from benchlake.compare.request.operands import Operand, as_measured, of_files
from benchlake.compare.sides import Candidate, SideReader
from benchlake.config import Config
from benchlake.errors import UsageError
from benchlake.history.dates import is_date, span_of
from benchlake.history.reader import History
from benchlake.lake.runs import Side, group_sides
from benchlake.nights.times import SAME_NIGHT
from benchlake.results import Problem
from benchlake.tables.comparisons import ComparisonRow
from benchlake.tables.runs import Run, Track

KINDS = ("run", "commit", "branch")
_SHORTEST_PREFIX = 4
_STANDS_FOR = timedelta(days=14)
"""A track that had been silent for longer than the others had ended by then."""


def find_runs(
    runs: Sequence[Run], name: str, config: Config, chosen: Mapping[str, str]
) -> tuple[str, list[Run]]:
    """What kind of thing `name` is, and its runs that have the `chosen` labels."""
    kind, found = _find(runs, name, config)
    if kind == "run":
        return kind, found
    kept = [run for run in found if all(getattr(run, label) == value for label, value in chosen.items())]
    if not kept:
        wanted = ", ".join(f"{label} {value}" for label, value in chosen.items())
        has = sorted({str(run.track) for run in found})
        raise UsageError(f'"{name}" has no results with {wanted}; it has: {"; ".join(has[:10])}')
    return kind, kept


def _find(runs: Sequence[Run], name: str, config: Config) -> tuple[str, list[Run]]:
    only, _, text = name.partition(":")
    if only not in KINDS:
        only, text = "", name
    if only in ("", "branch"):
        for branch in (text, text.removeprefix("refs/heads/").removeprefix("origin/")):
            if found := [run for run in runs if run.branch == branch]:
                return "branch", found
    ids: dict[str, Callable[[Run], str | None]] = {
        "run": lambda run: run.run_id,
        "commit": lambda run: run.commit,
    }
    matches: dict[tuple[str, str], list[Run]] = {}
    for kind, id_of in ids.items():
        for run in runs if only in ("", kind) else ():
            if (full := id_of(run)) and _abbreviates(text, full):
                matches.setdefault((kind, full), []).append(run)
    matches = {key: found for key, found in matches.items() if key[1] == text} or matches
    if len(matches) > 1:
        listed = ", ".join(f"{kind}:{full}" for kind, full in list(matches)[:5])
        raise UsageError(f'"{name}" is ambiguous: it could be {listed}')
    for (kind, _), found in matches.items():
        return kind, found
    if only in ("", "commit") and (commit := checkout_of(config).resolve(text)):
        if found := [run for run in runs if run.commit and _abbreviates(run.commit, commit)]:
            return "commit", found
        raise UsageError(f'"{name}" is commit {commit[:12]}, which has no results in {config.lake}')
    branches = ", ".join(sorted({run.branch for run in runs})[:10]) or "none"
    raise UsageError(
        f'"{name}": no such file, and no such run, commit or branch in {config.lake} (branches: {branches})'
    )


def _abbreviates(short: str, full: str) -> bool:
    return short == full or (len(short) >= _SHORTEST_PREFIX and full.startswith(short.lower()))


def operands_of(
    lake: SideReader,
    names: Sequence[str],
    files: Mapping[str, Sequence[Preview]],
    chosen: Mapping[str, str],
    notes: list[str],
) -> Iterator[list[Operand]]:
    """For each name. `files` has the results of those that are paths."""
    history = lake.history
    stored = {name: stored_as(history, found) for name, found in files.items()}
    for name in names:
        if len(files) == len(names) and stored[name]:
            yield _of_stored(lake, stored[name], chosen)
        elif name in files:
            # A file that is appended to still holds the runs that the lake has from it.
            found = [one for one in files[name] if one.run_id not in history.stored] or files[name]
            continuity = Continuity(history.store, history.config, record=False)
            yield of_files(name, found, lake.catalogue, chosen, continuity)
        else:
            yield read_reference(lake, name, chosen, notes)


def read_reference(lake: SideReader, name: str, chosen: Mapping[str, str], notes: list[str]) -> list[Operand]:
    """Adds to `notes` what it leaves out."""
    history = lake.history
    if is_date(name) and all(run.branch != name for run in history.runs):
        return _of_date(lake, name, chosen, notes)
    kind, runs = find_runs(history.runs, name, history.config, chosen)
    # A commit that was measured on a branch and again after its merge is taken from the default branch.
    tracks = sorted(
        {run.track for run in runs}, key=lambda t: (history.config.is_default_branch(t.branch), t)
    )
    tracks = list({track[:3]: track for track in tracks}.values())
    operands = []
    for track in tracks:
        if kind != "branch":
            operands.append(_of_runs(lake, kind, [run for run in runs if run.track == track]))
        elif successors := [other for other in tracks if track in history.predecessors(other)]:
            last = lake.timelines[track].sides[-1].started_at
            notes.append(f"Left out: {track}, which ended on {last:%Y-%m-%d}, before {successors[0]} began.")
        else:
            sides = list(lake.current(track)) or [lake.timelines[track].sides[-1]]
            operands.append(_of_sides(lake, kind, f"branch {track.branch}", sides))
    return operands


def _of_date(lake: SideReader, name: str, chosen: Mapping[str, str], notes: list[str]) -> list[Operand]:
    """Each track of the default branch as it was last measured by the end of that day."""
    config = lake.history.config
    span, latest = span_of(name, config.schedule.timezone), {}
    for track, sides in lake.history.tracks.items():
        if config.is_default_branch(track.branch) and chosen.items() <= track._asdict().items():
            earlier = sorted(
                (side for side in sides if side.started_at < span.end), key=lambda side: side.started_at
            )
            if night := [
                side for side in earlier[::-1] if earlier[-1].started_at - side.started_at < SAME_NIGHT
            ]:
                latest[track] = night
    if not latest:
        raise UsageError(f'"{name}": the default branch has no results from then or before in {config.lake}')
    newest = max(night[0].started_at for night in latest.values())
    if newest < span.start - SAME_NIGHT:
        notes.append(f"Nothing was measured on {name}, so the results of {newest:%Y-%m-%d} stand for it.")
    current = (night for night in latest.values() if newest - night[0].started_at < _STANDS_FOR)
    return [_of_sides(lake, "date", name, night) for night in current]


def _of_sides(lake: SideReader, kind: str, name: str, sides: Sequence[Side]) -> Operand:
    """Each series is taken from the first of the sides, which come newest first, that measured it."""
    measured = reduce(Measured.completed_by, map(lake.measured, sides))
    return _operand(lake, kind, f"{name}: {describe(sides[0])}", measured, sides[::-1])


def _of_stored(lake: SideReader, runs: Sequence[Run], chosen: Mapping[str, str]) -> list[Operand]:
    """As of files, each track's newest commit counts."""
    tracks: dict[Track, list[Run]] = {}
    for run in [run for run in runs if chosen.items() <= run.track._asdict().items()] or runs:
        tracks.setdefault(run.track, []).append(run)
    newest = ([run for run in own if run.commit in (own[-1].commit, None)] for own in tracks.values())
    return [_of_runs(lake, "file", own) for own in newest]


def stored_as(history: History, found: Sequence[Preview]) -> list[Run]:
    """The lake's runs of these results; none unless it has them all."""
    known = set()
    for one in found:
        run = history.stored.get(one.run_id)
        if not run and not one.result.started_at:  # the id of an undated result depends on its commit
            content, name = content_id(one.result), os.path.basename(one.source)
            namesakes = (run for run in history.runs[::-1] if os.path.basename(run.source) == name)
            run = next(
                (run for run in namesakes if run.run_id == run_id(content, False, run.commit or "")), None
            )
        if not run:
            return []
        known.add(run.run_id)
    return [run for run in history.runs if run.run_id in known]


def _of_runs(lake: SideReader, kind: str, runs: list[Run]) -> Operand:
    """A commit that was measured before and after a move to another machine is taken from today's."""
    sides = group_sides([run for run in runs if lake.history.stored[run.run_id].track == run.track] or runs)
    whole = Side(sides[0].side_id if len(sides) == 1 else "", tuple(r for s in sides for r in s.runs))
    return _operand(lake, kind, describe(whole), lake.measured(whole), sides)


def _operand(lake: SideReader, kind: str, title: str, measured: Measured, sides: Sequence[Side]) -> Operand:
    runs = [run for side in sides for run in side.runs]
    problems = [Problem(**problem) for run in runs for problem in run.problems]
    problems += lake.history.capacities.remarks(sides) if lake.history.config.capacities else []
    labels, outputs = sides[0].track._asdict(), lake.outputs.of(sides)
    return Operand(kind, title, labels, measured.because(title), runs, problems, outputs, sides)


def against_history(lake: SideReader, base: Operand, candidate: Operand) -> Baseline:
    """The base's series and the noise between runs, when either operand is in the lake."""
    line, config = lake.timelines[(base.sides or candidate.sides)[0].track], lake.history.config
    if base.kind == "branch":
        past, why = Past(line.track, len(line.sides)), f"the latest of {line.track.branch}"
        if config.is_default_branch(line.track.branch) and not config.is_default_branch(
            candidate.labels["branch"]
        ):
            past, why = line.at_fork(_fork(candidate, config))
        plan = BaselinePlan("baseline", "", "", past=past, why_past=why, noise=(past,), forks=True)
        environments = [run.environment for run in candidate.runs]
        return lake.baseline(
            plan, Candidate(candidate.measured, candidate.formats, environments, candidate.outputs)
        )
    ends = [line.through(side).end for side in base.sides]
    ends += [line.before(side).end for side in candidate.sides[:1] if side.track == line.track]
    # Two early nights are judged with the noise that the later ones have shown.
    ends += [len(line.sides)] if max(ends) < ENOUGH_RUNS <= len(line.sides) - len(candidate.sides) else []
    return as_measured(base, candidate)._replace(
        background=lake.noise(candidate.measured, Past(line.track, max(ends)))
    )


def seams_between(lake: SideReader, base: Operand, rows: Sequence[ComparisonRow]) -> list[str]:
    """The joins that a comparison reaches across."""
    place = {run.run_id: at for at, run in enumerate(lake.history.runs)}
    crossed = (
        seam.what
        for row in rows
        for seam in lake.history.seams.get(row["series_id"], ())
        if base.sides and any(place[run_id] <= place[seam.last_run_id] for run_id in row["base_run_ids"])
    )
    return [f"The base was measured before a join: {what}." for what in dict.fromkeys(crossed)]


def _fork(part: Operand, config: Config) -> Fork:
    if part.sides:
        return Fork.of(part.sides[-1].runs[0])._replace(as_of=None)
    checkout, name = checkout_of(config), part.labels.get("commit")
    if not name or not (commit := checkout.describe(name)):
        return Fork(name)
    merge_base = checkout.merge_base(name)
    if not merge_base or not (base := checkout.describe(merge_base)):
        return Fork(name, commit.parents)
    return Fork(name, commit.parents, merge_base, base.ordered_at, base.depth)
