"""Results of one night that share a series, but differ in `config` or `environment`, are no repetitions.

The facts that tell them apart become parameters of their series.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from benchlake.environment.software import PACKAGES, VARIABLES, entries_of
from benchlake.nights.times import LONGEST_PAUSE
from benchlake.readers.formats.naming import lasting
from benchlake.readers.settings import is_setting
from benchlake.results import Params, Result, output_tables

VARIES = "varies"
"""The value of a fact that a file does not fix. It tells nothing apart."""
_UNSET = "unset"
_TEMPORARY = re.compile(r"\btmp[._-]?\w{6,}")


class Described(Protocol):
    """A result, or the run that is made of it."""

    @property
    def config(self) -> Mapping[str, str]: ...
    @property
    def environment(self) -> Mapping[str, str]: ...


def further_params(
    runs: Sequence[Described], names_of: Callable[[int], Iterable[Hashable]]
) -> list[dict[str, str]]:
    """For each of one tool's runs in a night. `names_of` gives the benchmarks, with params, of the nth."""
    further: list[dict[str, str]] = [{} for _ in runs]
    if all((run.config, run.environment) == (runs[0].config, runs[0].environment) for run in runs):
        return further
    holders = defaultdict(list)
    for at in range(len(runs)):
        for name in set(names_of(at)):
            holders[name].append(at)
    for group in set(map(tuple, holders.values())):
        shared = set.intersection(*(set(runs[at].environment) for at in group))
        for at, params in zip(group, differing([_facts(runs[at], shared) for at in group]), strict=True):
            further[at] |= params
    return further


def differing(facts: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """Of each, just enough settings to tell it from the others. A version comes last, as it will change."""
    chosen: list[Params] = [() for _ in facts]
    for name in sorted(set().union(*facts), key=lambda name: ("version" in name, name)):
        if len({one.get(name) for one in facts}) == 1 or not is_setting(name):
            continue
        values = [_steady(one.get(name, _UNSET)) for one in facts]
        finer = [(*params, (name, value)) for params, value in zip(chosen, values, strict=True)]
        if len(set(values) - {VARIES}) > 1 and len(set(finer)) > len(set(chosen)):
            chosen = finer
    return list(map(dict, chosen))


def _facts(run: Described, shared: set[str]) -> dict[str, str]:
    """Of the environment, only what all recorded. A scheduler deals out the devices' numbers."""
    facts = {name: run.environment[name] for name in shared}
    for listing in shared & {PACKAGES, VARIABLES}:
        facts |= entries_of(facts.pop(listing))
    facts |= run.config
    return {name: value for name, value in facts.items() if not name.endswith("_VISIBLE_DEVICES")}


def _steady(value: str) -> str:
    """A path may hold a date or a temporary folder, which is new in each repetition."""
    return "/".join(map(lasting, _TEMPORARY.sub("tmp", value).split("/"))) if "/" in value else value


def with_params(params: Params | Mapping[str, str], further: Mapping[str, str]) -> Params:
    return tuple(sorted({**further, **dict(params)}.items()))


def told_apart(results: Sequence[Result], labels: Sequence[Mapping[str, str]]) -> list[Result]:
    """For results that are not being stored. A collection does the same for each side."""
    apart = list(results)
    for night in _nights(results, labels):
        own = [results[at] for at in night]
        for at, further in zip(night, further_params(own, _names_in(own)), strict=True):
            apart[at] = _renamed(results[at], further) if further else results[at]
    return apart


def _names_in(results: Sequence[Result]) -> Callable[[int], Iterable[Hashable]]:
    return lambda at: (measure[:2] for measure in results[at].samples.measures)


def _nights(results: Sequence[Result], labels: Sequence[Mapping[str, str]]) -> Iterator[list[int]]:
    times = [result.started_at.timestamp() if result.started_at else 0 for result in results]
    nights: dict[Hashable, list[int]] = defaultdict(list)
    for at in sorted(range(len(results)), key=times.__getitem__):
        key = results[at].format, frozenset(labels[at].items())
        if nights[key] and times[at] - times[nights[key][-1]] > LONGEST_PAUSE.total_seconds():
            yield nights.pop(key)
        nights[key].append(at)
    yield from nights.values()


def _renamed(result: Result, further: Mapping[str, str]) -> Result:
    measures = [one._replace(params=with_params(one.params, further)) for one in result.samples.measures]
    outputs = output_tables(one._replace(params=with_params(one.params, further)) for one in result.outputs)
    return replace(result, samples=replace(result.samples, measures=measures), tables=result.tables | outputs)
