"""Runs a configured command source for a night."""

import os
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from benchlake.config import Config
from benchlake.config.sources import Source
from benchlake.environment.gpus import gpu_facts
from benchlake.environment.host import steady_facts
from benchlake.environment.software import variable_facts
from benchlake.errors import UsageError
from benchlake.measure import process
from benchlake.measure.exclusive import measuring
from benchlake.measure.executions import Execution, NoResult, SourceCommand
from benchlake.measure.interleave import Rule, observation_of, shuffled_round
from benchlake.measure.interpreter import packages_of
from benchlake.nights.collection import Failure, Output
from benchlake.secrets import expand, redact

_VERSION_SECONDS = 60


def run_source(
    source: Source, config: Config, folder: Path, new_rule: Callable[[], Rule]
) -> tuple[list[Output], list[Failure]]:
    """Run the source's command alone on the machine, leaving results and logs under `folder`.

    The first execution that gives no result ends the source; those before it are kept. A source with a
    base command goes on until a rule from `new_rule` is satisfied.
    """
    outputs: list[Output] = []
    try:
        benchmark = SourceCommand.in_place(source, config)
        with measuring():
            shared = steady_facts() | gpu_facts()
            versions = versions_of(benchmark)
            runs = _pairs(benchmark, folder, new_rule) if source.base_command else _repeats(benchmark, folder)
            for output in runs:
                outputs.append(replace(output, environment=shared | output.environment | versions))
    except NoResult as error:
        return outputs, [Failure(source.title, error.kind, error.reason, str(error.log))]
    except UsageError as error:
        return outputs, [Failure(source.title, "failed", redact(str(error)))]
    return outputs, []


def versions_of(benchmark: SourceCommand) -> dict[str, str]:
    versions = {}
    for tool, arguments in benchmark.source.versions.items():
        ending = process.run(benchmark.command(arguments, _VERSION_SECONDS))
        printed = ending.stdout.strip() or ending.stderr.strip()
        line = printed.partition("\n")[0].strip()[:200]
        versions[tool] = line if ending.kind == "ok" and line else f"unknown ({ending.reason})"
    return versions


def software_of(benchmark: SourceCommand) -> dict[str, str]:
    command = benchmark.command(benchmark.arguments, _VERSION_SECONDS)
    return variable_facts({**os.environ, **command.variables}) | packages_of(command)


def _repeats(benchmark: SourceCommand, folder: Path) -> Iterator[Output]:
    software = software_of(benchmark)
    for _ in range(benchmark.source.warmup):
        benchmark.execute(folder).discard()
    for _ in range(benchmark.source.repetitions):
        yield replace(benchmark.execute(folder).output, environment=software)


def _pairs(candidate: SourceCommand, folder: Path, new_rule: Callable[[], Rule]) -> Iterator[Output]:
    source, config = candidate.source, candidate.config
    variant = source.variant or "candidate"
    if variant == source.base_variant:
        raise UsageError(f'both commands have the variant "{variant}"; set base_variant to another name')
    base_cwd = Path(config.resolve(expand(source.base_cwd or source.cwd)))
    sides = {source.base_variant: replace(candidate, arguments=source.base_command, cwd=base_cwd)}
    sides[variant] = candidate
    base_software, software = map(software_of, sides.values())

    def execute(side: str) -> Execution:
        try:
            return sides[side].execute(folder)
        except NoResult as error:
            raise NoResult(error.kind, f"{side}: {error.reason}", error.log) from error

    order = random.Random()
    for _ in range(source.warmup):
        for done in shuffled_round(list(sides), execute, order):
            done.discard()
    rule = new_rule()
    while not rule.satisfied():
        base, other = shuffled_round(list(sides), execute, order)
        rule.add(observation_of(base.results, config), observation_of(other.results, config))
        yield replace(base.output, labels={"variant": source.base_variant}, environment=base_software)
        labels = {"variant": variant, "versus": source.base_variant}
        yield replace(other.output, labels=labels, environment=software)
