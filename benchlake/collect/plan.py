"""What a collection is asked to do: its sources, and the inputs that they hold."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from benchlake import readers
from benchlake.collect.edits import base_checkout, edits_in
from benchlake.collect.growth import last_inputs
from benchlake.collect.labels import Surroundings, checkout_of, given_labels, look_around, parse_time
from benchlake.config import Config
from benchlake.config.model import absolute
from benchlake.config.reading import ReadSettings
from benchlake.config.sources import LabelSettings, Source
from benchlake.errors import InputError, StorageError, UsageError
from benchlake.lake import open_store
from benchlake.lake.pruned import why_gone
from benchlake.lake.runs import stored_runs
from benchlake.nights.collection import CollectionKind, Failure, Output
from benchlake.plumbing.sharding import check_shard, take_shard
from benchlake.results import UNCOMMITTED
from benchlake.secrets import redact


@dataclass(frozen=True)
class Plan:
    config: Config
    night_id: str
    started_at: datetime
    kind: CollectionKind
    sources: list[Source]
    flags: LabelSettings
    around: Surroundings
    at: datetime | None = None
    replace: bool = False
    shard: int = 0
    shards: int = 1
    shard_files: bool = False
    """There are fewer sources than shards, so their files are dealt out."""

    def labels_for(self, source: LabelSettings) -> dict[str, str]:
        return given_labels(self.config, self.flags, source)

    @property
    def machine(self) -> str:
        return self.labels_for(LabelSettings()).get("machine") or self.around.labels["machine"]


@dataclass(frozen=True)
class Item:
    """One file, or one folder that is a result, with what the user said about it."""

    found: readers.Found
    labels: dict[str, str]
    read: ReadSettings
    output: Output | None = None
    shipped: str = ""
    """Where in the lake a copy waits for a worker that cannot reach the original."""
    last_raw: str = ""
    """The kept input that was last collected from this place. Not of a job, as several may share a folder."""

    @property
    def source(self) -> str:
        return self.output.source if self.output else self.found.location


@dataclass
class Inputs:
    """What there is to read, and the sources that gave nothing."""

    items: list[Item] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


def plan_collection(
    config: Config,
    paths: Sequence[str] = (),
    flags: LabelSettings | None = None,
    *,
    only: Sequence[str] = (),
    at: str = "",
    replace: bool = False,
    shard: str = "",
    kind: CollectionKind = "run",
) -> Plan:
    """`paths`, else the configured sources (`only` those named), else the built-in suite."""
    sources = [Source(path=absolute(path, Path.cwd())) for path in paths if path]
    if only or not sources:
        sources += _configured(config, only)
    index, count = parse_shard(shard)
    shard_files = len(sources) < count
    mine = take_shard(sources, count, index)
    if shard_files:
        mine = [source for source in sources if source.path or source in mine]
    now = datetime.now(UTC)
    night_id = f"{now:%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:6]}"
    around = look_around(config, kind == "backfill", sources)
    flags = flags or LabelSettings()
    if around.is_blind and not all("branch" in given_labels(config, flags, source) for source in mine):
        raise UsageError(f"{around.warning}\nOr give --branch and --commit.")
    return Plan(
        config,
        night_id,
        now,
        kind,
        mine,
        flags,
        around,
        parse_time(at),
        replace,
        index,
        count,
        shard_files,
    )


def _configured(config: Config, only: Sequence[str]) -> list[Source]:
    titles = [source.title for source in config.sources]
    if unknown := [name for name in only if name not in titles]:
        raise UsageError(f'no source is named "{unknown[0]}"; the config has: {", ".join(titles) or "none"}')
    return [source for source in config.sources if not only or source.title in only] or [Source(builtin=True)]


def parse_shard(text: str) -> tuple[int, int]:
    try:
        index, count = map(int, (text or "0/1").split("/"))
        check_shard(count, index)
    except ValueError:
        raise UsageError(f'--shard "{text}": give I/N, with I from 0 to N-1, such as 0/4') from None
    return index, count


def find_inputs(plan: Plan) -> Inputs:
    """The files of the `path` sources."""
    config, inputs = plan.config, Inputs()
    for source in plan.sources:
        if source.path:
            _search(inputs, config, config.resolve(source.path), source, plan.labels_for(source))
    if plan.shard_files:
        inputs.items = take_shard(inputs.items, plan.shards, plan.shard)
    with suppress(InputError):  # a damaged row must not keep tonight's results out
        last = last_inputs(stored_runs(open_store(config.lake))) if inputs.items else {}
        inputs.items = [
            item if item.found.parts else replace(item, last_raw=last.get(item.source, ""))
            for item in inputs.items
        ]
    return inputs


def inputs_of(plan: Plan, source: Source, outputs: Sequence[Output], failures: Sequence[Failure]) -> Inputs:
    """The files that a source's executions wrote."""
    inputs, given = Inputs(failures=list(failures)), plan.labels_for(source)
    # A command pair's own `variant` names its candidate, and the outputs carry that already.
    prefix = plan.labels_for(source if source.builtin else LabelSettings()).get("variant")
    base_commit, base_edits = _base_of(source, plan) if source.base_command and outputs else ("", "")
    for output in outputs:
        labels = {**output.labels, **given}
        if source.base_command and "versus" not in output.labels:
            labels["commit"] = base_commit
            output = replace(output, info={**output.info, UNCOMMITTED: base_edits})
        # What sets two measured variants apart must survive a variant that is given for the whole night.
        for name in ("variant", "versus"):
            if name in output.labels:
                labels[name] = "/".join(filter(None, (prefix, output.labels[name])))
        _search(inputs, plan.config, output.path, source, labels, output)
    return inputs


def _base_of(source: Source, plan: Plan) -> tuple[str, str]:
    """The commit of a pair's base and its uncommitted edits, as far as they are known."""
    if checkout := base_checkout(source, plan.config, checkout_of(plan.config)):
        return checkout.resolve("HEAD") or "", edits_in(checkout, plan.config, plan.sources)
    return "", ""


def _search(
    inputs: Inputs,
    config: Config,
    location: str,
    source: Source,
    labels: dict[str, str],
    output: Output | None = None,
) -> None:
    read, name = source.read or config.read, output.source if output else location
    try:
        found = readers.discover(location, read, () if output else (config.lake, config.site))
    except (InputError, StorageError) as error:
        inputs.failures.append(Failure(name, "missing", why_gone(location) or reason_of(error, location)))
        return
    if not found:
        inputs.failures.append(Failure(name, "silent" if output else "missing", "it holds no files"))
    inputs.items.extend(Item(one, labels, read, output) for one in found)


def reason_of(error: Exception, location: str) -> str:
    """An error's message, without the location that is shown beside it anyway."""
    return redact(str(error).removeprefix(f"{location}: "))
