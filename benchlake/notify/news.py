"""What is worth telling, other than incidents."""

from collections import Counter
from collections.abc import Iterable, Iterator
from zoneinfo import ZoneInfo

from benchlake.compare.blocks import output_text
from benchlake.config import Config
from benchlake.judge.findings import Findings
from benchlake.judge.succession import Succession
from benchlake.lake import Store
from benchlake.lake.journal import join_shards, newest_first
from benchlake.nights.collection import Collection
from benchlake.nights.times import SAME_NIGHT
from benchlake.notify.messages import News
from benchlake.plumbing.ids import digest
from benchlake.plumbing.units import plural
from benchlake.render.names import few, place_name, title_name
from benchlake.report.judged import move_text
from benchlake.tables.comparisons import ComparisonRow
from benchlake.tables.runs import Track

_MOST_FAILURES = 50
_NAMED_SERIES = 3


def of_successions(found: Findings) -> Iterator[News]:
    """Series of the default branch that are worse than those which they seem to replace."""
    by_track: dict[Track, list[Succession]] = {}
    for one in found.judgement.worse_successions:
        if one.row["verdict"] == "added" and found.view.config.is_default_branch(one.row["branch"]):
            by_track.setdefault(Track.of(one.row), []).append(one)
    for worst, *others in by_track.values():
        key = f"successor-{digest(sorted(one.row['series_id'] for one in (worst, *others)))}"
        more = f" and {len(others):,} more" if others else ""
        what = f"{title_name(worst.row)} {worst.change_text}{more}"
        text = f"Worse than a likely predecessor: {what} ({worst.join}; {place_name(worst.row)})"
        benchmarks = _benchmarks(one.row for one in (worst, *others))
        yield News(key, "regression", text, found.collection.started_at, benchmarks=benchmarks)


def of_variants(found: Findings, regressed: dict[str, list[str]]) -> Iterator[News]:
    """Settled regressions against another variant that are not in `regressed`, which is brought up to date.

    A series stays there through inconclusive nights, so that one near the threshold is not told again.
    """
    firm = {id(row) for row in found.judgement.regressed if not row["provisional"]}
    pairs: dict[str, list[ComparisonRow]] = {}
    for row in found.rows:
        if row["kind"] == "variant":
            pairs.setdefault(digest(Track.of(row), row["base_variant"]), []).append(row)
    for pair, compared in pairs.items():
        known = set(regressed.pop(pair, []))
        new = [row for row in compared if id(row) in firm and row["series_id"] not in known]
        known -= {row["series_id"] for row in compared if row["verdict"] in ("unchanged", "improvement")}
        if known := known | {row["series_id"] for row in new}:
            regressed[pair] = sorted(known)
        if new:
            key = f"variant-{digest(new[0]['side_id'], pair, sorted(row['series_id'] for row in new))}"
            ranked = sorted(new, key=lambda row: row["improvement"] or 0)
            worst = few(list(map(move_text, ranked)), _NAMED_SERIES)
            text = f"Worse than {new[0]['base_variant']}: {worst} ({found.view.name(Track.of(new[0]))})"
            yield News(key, "regression", text, found.collection.started_at, benchmarks=_benchmarks(new))


def of_broken(found: Findings, standing: dict[str, list[str]]) -> Iterator[News]:
    """Benchmarks of the default branch that failed, or computed something else, and are not in `standing`.
    They stay there until they work again."""
    troubles = [(track, one.benchmark, "failed", one.text) for track, one in found.broken]
    troubles += [
        (Track.of(row), row["benchmark"], "output", output_text(row)) for row in found.judgement.other_outputs
    ]
    for side in (side for side in found.sides if found.view.config.is_default_branch(side.track.branch)):
        track, place = side.track, f"broken-{side.track.track_id}"
        now = {f"{kind} {name}": (name, text) for own, name, kind, text in troubles[::-1] if own == track}
        # Another job of the track has not mended what it does not measure.
        compared = (row for row in found.rows if row["side_id"] == side.side_id)
        measured = {"", *(row["benchmark"] for row in compared if row["candidate_count"])}
        known = standing.pop(place, [])
        if left := sorted({*now, *(one for one in known if one.partition(" ")[2] not in measured)}):
            standing[place] = left
        for what in sorted(now.keys() - known)[:_MOST_FAILURES]:
            name, text = now[what]
            key, about = f"broken-{digest(side.side_id, what)}", [(track.suite, name)] if name else []
            line = f"{found.view.name(track)}: {text}"
            yield News(key, "failure", line, found.collection.started_at, benchmarks=about)


def of_budgets(found: Findings, standing: dict[str, list[str]]) -> Iterator[News]:
    """The default branch's breaches that are not in `standing`. One stays there until its series has more
    room than its threshold, so that a figure on the limit is not told every other night."""
    config, at, known = found.view.config, found.collection.started_at, set(standing.pop("budgets", []))
    for one in (one for one in found.judgement.spendings if config.is_default_branch(one.row["branch"])):
        row, name = one.row, digest(one.row["series_id"], one.limit)
        if one.is_breach and name not in known:
            known.add(name)
            text = f"{one} ({place_name(row)})"
            yield News(f"budget-{name}-{row['side_id']}", "budget", text, at, benchmarks=_benchmarks([row]))
        elif one.limit.room(one.value) > config.compare.min_change_of(row["benchmark"], row["metric"]):
            known.discard(name)
    standing |= {"budgets": sorted(known)} if known else {}
    for error in found.judgement.errors:
        yield News(f"config-{digest(error.partition(';')[0])}", "failure", f"In the config, {error}", at)


def of_collection(store: Store, config: Config, collection: Collection) -> Iterator[News]:
    """A failed or empty night. The same trouble is news once a day, however often the night is rerun."""
    day = collection.started_at.astimezone(ZoneInfo(config.schedule.timezone)).date()
    troubles, seen = {}, Counter[str]()
    for failure in collection.failures:
        what = f"{failure.place} ({failure.kind})"
        seen[what] += 1  # sources may share a name, and an archive may have several bad members
        troubles[f"{what} {seen[what]}"] = f"{what}: {failure.reason}"
    for shard in collection.missing_shards:
        troubles[f"shard {shard}"] = f"Shard {shard}/{collection.shards} did not report."
    for what, text in list(troubles.items())[:_MOST_FAILURES]:
        yield News(f"failure-{day}-{digest(what)}", "failure", f"{day}: {text}", collection.started_at)
    if (others := len(troubles) - _MOST_FAILURES) > 0:
        text = f"{day}: {plural(others, 'other source')} failed."
        yield News(f"failure-{day}-others", "failure", text, collection.started_at, others)
    if not troubles and _is_empty(join_shards(store, collection)) and not _is_rerun(store, collection):
        skipped = f"; {plural(len(collection.skipped), 'input')} passed over" if collection.skipped else ""
        text = f"{day}: no new result was found{skipped}."
        yield News(f"empty-{day}", "empty", text, collection.started_at)


def _is_empty(joined: Collection) -> bool:
    """A shard may have no share of the results, so only a whole night counts as empty."""
    return not (joined.run_ids or joined.failures or joined.missing_shards)


def _is_rerun(store: Store, collection: Collection) -> bool:
    """Whether it met again what a run shortly before had collected."""
    recent = newest_first(store, collection.started_at - SAME_NIGHT) if collection.side_ids else ()
    return any(earlier.run_ids and set(earlier.side_ids) & set(collection.side_ids) for earlier in recent)


def _benchmarks(rows: Iterable[ComparisonRow]) -> list[tuple[str, str]]:
    return sorted({(row["suite"], row["benchmark"]) for row in rows})
