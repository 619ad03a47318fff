"""Criterion.rs: its folder (`target/criterion`), which this module reads, its messages and its console text.

In the folder, only `new/` is this run; the rest are earlier baselines.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from benchlake.readers.formats.reader import JsonReader, Reader
from benchlake.readers.parsing.document import Document, Folder
from benchlake.readers.parsing.fields import number, numbers
from benchlake.readers.parsing.quantities import Unit, parse_unit
from benchlake.readers.parsing.shapes import BadContent, check, shape
from benchlake.results import Problem, Result, SampleBuilder, Samples

FORMAT = "criterion"
_WANTED = ("benchmark.json", "sample.json", "estimates.json")
_OWN = (*_WANTED, "tukey.json", "raw.csv")
_DEEPEST = len(("group", "function", "value", "new"))
_IDENTITY = shape({"full_id": str})
_SAMPLE = shape({"times": list, "iters": list})
_POINT = shape({"point_estimate": Any})


def recognise_folder(names: Collection[str]) -> bool:
    marks = [name.split("/")[:-1] for name in names if f"/{name}".endswith("/new/benchmark.json")]
    # A folder above Criterion's own is searched further, since it may hold several nights.
    return bool(marks) and all(len(parts) <= _DEEPEST and "criterion" not in parts for parts in marks)


def wants(name: str) -> bool:
    return name.split("/")[-2:] in (["new", file] for file in _WANTED)


def owns(name: str) -> bool:
    return posixpath.basename(name) in _OWN or name.endswith((".html", ".svg", ".gnuplot"))


def read_folder(folder: Folder) -> list[Result]:
    builders: defaultdict[str, SampleBuilder] = defaultdict(SampleBuilder)
    for place in sorted({posixpath.dirname(name) for name in folder.files}):
        files = {name: folder.files.get(f"{place}/{name}") for name in _WANTED}
        described, data = files["benchmark.json"], files["sample.json"] or files["estimates.json"]
        if not described or not data:
            missing = "sample.json" if described else "benchmark.json"
            raise next(filter(None, files.values())).error(f"{missing} is missing beside it")
        with described.at():
            identity = check(_json(described), _IDENTITY)
        # Copies of the tree side by side are separate runs.
        depth = str(identity.get("directory_name", place)).count("/") + 2
        builder = builders["/".join(place.split("/")[:-depth])]
        with data.at():
            _add(builder, identity["full_id"], _json(data), sampled=data is files["sample.json"])
    return [Result(FORMAT, builder.build()) for builder in builders.values()]


def _json(document: Document) -> Any:
    if document.text.lstrip().startswith("[["):  # before 0.3.3: iterations, then times
        return dict(zip(("iters", "times"), next(iter(document.json_documents), ()), strict=False))
    if not document.json_documents:
        raise document.error("empty, or not JSON")
    return document.json_documents[-1]


def _per_iteration(name: str, totals: Any, iterations: Any, factor: float) -> list[float]:
    """Criterion measures batches of growing size."""
    times, counts = numbers(totals, name, factor), numbers(iterations, name)
    if len(times) != len(counts):
        raise BadContent(f"{len(times)} times do not match {len(counts)} iteration counts")
    if 0 in counts:
        raise BadContent(f"{name} has a batch of no iterations")
    return [time / count for time, count in zip(times, counts, strict=True)]


def _add(builder: SampleBuilder, name: str, data: dict[str, Any], sampled: bool) -> None:
    if sampled:
        values = _per_iteration(name, check(data, _SAMPLE)["times"], data["iters"], 1e-9)
    else:
        median = check(check(data, dict).get("median") or data.get("Median"), _POINT)
        values = [number(median["point_estimate"], name) * 1e-9]
    builder.add(name, "time", values, "s", "lower", aggregated=not sampled)


# The messages of `cargo criterion --message-format=json`.

_MESSAGE = shape({"id": str, "unit": str, "measured_values": list, "iteration_count": list})


def _is_complete(value: Any) -> bool:
    return isinstance(value, dict) and value.get("reason") == "benchmark-complete"


def _from_messages(messages: list[dict[str, Any]], document: Document) -> list[Result]:
    builder = SampleBuilder()
    for message in messages:
        name, unit = message["id"], parse_unit(message["unit"])
        values = _per_iteration(name, message["measured_values"], message["iteration_count"], unit.factor)
        builder.add(name, "time" if unit.name == "s" else message["unit"], values, unit.name, unit.better)
    return [Result(MESSAGES.FORMAT, builder.build())]


MESSAGES = JsonReader("criterion-json", [('"benchmark-complete"',)], _is_complete, _MESSAGE, _from_messages)


# What Criterion.rs prints, and the `bench:` lines of `cargo bench` and `--output-format bencher`.

_VALUE = r"(\d[\d.,]*(?:e[-+]?\d+)?) +([^\s\]\d%][^\s\]]*)"
_ESTIMATE = re.compile(rf"(time|thrpt): +\[ *{_VALUE} +{_VALUE} +{_VALUE} *\]")
_BENCH = re.compile(r"bench: +(\d[\d,]*(?:\.\d+)?) (\S+/\S+) \(\+/- ")
_TEST = re.compile(r"test (.*?\S) ++\.\.\. ")
_STAGE = re.compile(r"Benchmarking (.+): (Analyzing|Collecting|Warming)")
_TARGET = re.compile(r" *Running .*[/\\]([\w-]+)-[0-9a-f]{16}\b")


class _Estimate(NamedTuple):
    name: str
    metric: str
    value: float
    unit: Unit


def _is_console(document: Document) -> bool:
    if document.mentions("time:") and _ESTIMATE.search(document.printed):
        return True
    return document.mentions("/iter (+/- ") and _BENCH.search(document.text) is not None


def _read_console(document: Document) -> list[Result]:
    found: list[tuple[str, _Estimate]] = []
    problems = []
    target = name = analysed = running = tested = above = ""
    lines = document.printed.split("\n")
    for at, line in enumerate(lines, 1):
        if started := _TARGET.match(line):
            target = started[1]
        elif started := _STAGE.match(line):
            running, analysed = started[1], started[1] if started[2] == "Analyzing" else analysed
        elif started := _TEST.match(line):
            tested = started[1]
        if estimate := _ESTIMATE.search(line):
            before = line[: estimate.start()].rpartition(": Analyzing")[2].strip()
            if estimate[1] == "time":
                # A long name stands on the line above, unless the program's own output came between.
                name, analysed = before or analysed or above, ""
            value = number(estimate[4].replace(",", "."), f"line {at}")
            found.append((target, _estimate(name, estimate[1], value, estimate[5], document, at)))
        elif bench := _BENCH.search(line):
            value = float(bench[1].replace(",", ""))
            found.append((target, _estimate(tested, "time", value, bench[2], document, at)))
        elif line.endswith(" ... FAILED"):
            problems.append(Problem("failed", tested, "cargo reports that it failed"))
        elif line.startswith("thread 'main'") and "panicked" in line:
            problems.append(Problem("failed", running if running != name else "", line[:200]))
        elif line.startswith("error: bench failed"):
            problems.append(Problem("failed", "", "cargo bench failed, so benchmarks may be missing"))
        elif at == len(lines) and re.search(r"(?:time|thrpt): +\[[^\]]*$", line):
            raise document.error("the output is cut short within a result", f"line {at}")
        elif line.strip():
            above = line.strip()
    return [Result(CONSOLE.FORMAT, _samples(found), problems=problems)]


def _samples(found: list[tuple[str, _Estimate]]) -> Samples:
    """Only namesakes get their cargo target as a parameter; others are named as in Criterion's folder."""
    targets = Counter(name for _, name in {(target, estimate.name) for target, estimate in found})
    builder = SampleBuilder()
    for target, (name, metric, value, unit) in found:
        params = {"target": target} if targets[name] > 1 else {}
        builder.add(name, metric, [value * unit.factor], unit.name, unit.better, params, aggregated=True)
    return builder.build()


def _estimate(name: str, metric: str, value: float, word: str, document: Document, line: int) -> _Estimate:
    if not name:
        raise document.error("a result has no benchmark name before it", f"line {line}")
    if "?" in word or "\ufffd" in word:
        raise document.error(f"the unit {word!r} was damaged; save the output as UTF-8", f"line {line}")
    return _Estimate(name, metric, value, parse_unit(word))


CONSOLE = Reader("criterion-console", _is_console, _read_console)
