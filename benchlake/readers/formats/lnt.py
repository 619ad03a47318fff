"""LLVM's LNT reports, and the results of `lit` that they are made from. LNT's schemas define the metrics."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from benchlake.readers.formats.figures import BYTES, HIGHER, LOWER, SECONDS, Figures
from benchlake.readers.formats.reader import JsonReader, RecordsReader, each, has_keys
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import first_row, moment
from benchlake.readers.parsing.quantities import Unit
from benchlake.readers.parsing.shapes import check, shape
from benchlake.readers.settings import config_of, settings, without
from benchlake.results import Problem, Result


def _unit(test: str, metric: str) -> Unit | None:
    if metric.endswith("_time"):
        # A microbenchmark's time is copied from Google Benchmark without its unit.
        return LOWER if ".test:" in test else SECONDS
    if metric.endswith(("_bytes", "size")) or metric.startswith("size."):
        return BYTES
    return HIGHER if metric == "score" else None


def _add_test(figures: Figures, test: str, metrics: Mapping[str, Any]) -> None:
    """Any other number, such as a compiler's statistic, is kept with no unit or direction."""
    for metric, value in sorted(metrics.items()):
        values, unit = value if isinstance(value, list) else [value], _unit(test, metric)
        is_figure = all(type(one) in (int, float) for one in values) and not metric.endswith(
            ("status", "hash")
        )
        if unit or is_figure:
            figures.repetitions(test, {}, metric, values, unit or Unit(None))


# LNT's `report.json`, in formats 1 and 2.

_MARKS = [('"machine"', '"run"', '"tests"'), ('"Machine"', '"Run"', '"Tests"')]
_FORMAT_2 = shape({"machine": {"name": str}, "run": dict, "tests": [{"name": str}]})
_FORMAT_1 = shape(
    {"Machine": {"Name": str, "Info?": dict}, "Run": {"Info": dict}, "Tests": [{"Name": str, "Data": list}]}
)
_RENAMED = {
    "compile": "compile_time", "exec": "execution_time", "user": "user_time", "sys": "sys_time",
    "wall": "wall_time", "mem": "mem_bytes", "size": "size_bytes",
}  # fmt: skip
_FAILED = (1, "1")


def _is_report(value: Any) -> bool:
    return has_keys("machine", "run", "tests")(value) or has_keys("Machine", "Run", "Tests")(value)


def _upgraded(report: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has an entry for each `SUITE.TEST.METRIC`, and for each `SUITE.TEST.METRIC.status`."""
    machine, run = check(report, _FORMAT_1)["Machine"], report["Run"]
    tests: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for entry in report["Tests"]:
        whole = entry["Name"].removeprefix(f"{run['Info'].get('tag')}.")
        name, _, metric = whole.removesuffix(".status").rpartition(".")
        tests[name]["status" if whole.endswith(".status") else _RENAMED.get(metric, metric)] += entry["Data"]
    return {
        "machine": {**(machine.get("Info") or {}), "name": machine["Name"]},
        "run": {"start_time": run.get("Start Time"), "llvm_project_revision": run["Info"].get("run_order")},
        "tests": [{**metrics, "name": name} for name, metrics in tests.items()],
    }


def _has_failed(test: dict[str, Any]) -> bool:
    statuses = [
        value if isinstance(value, list) else [value] for key, value in test.items() if "status" in key
    ]
    return any(status in _FAILED for some in statuses for status in some)


def _from_report(report: dict[str, Any], document: Document) -> Result:
    report = check(_upgraded(report) if "Tests" in report else report, _FORMAT_2)
    figures, problems, run = Figures(), [], report["run"]
    for test in report["tests"]:
        if _has_failed(test):
            problems.append(Problem("failed", test["name"], "LNT says that it failed"))
        else:
            _add_test(figures, test["name"], test)
    environment = settings(report["machine"])
    return Result(
        REPORT.FORMAT,
        figures.build(),
        moment(run.get("start_time"), document.settings, problems),
        labels=settings({"machine": environment.pop("name", ""), "commit": run.get("llvm_project_revision")}),
        environment=environment,
        config=config_of(without(run, ("llvm_project_revision", "order_by"))),
        problems=problems,
    )


REPORT = RecordsReader("lnt", _MARKS, _is_report, list, each(_from_report))


# `lit -o results.json`.

_LIT = shape({"tests": [{"name": str, "code": str, "metrics?": dict}]})
_PASSED = ("PASS", "FLAKYPASS", "FIXED")
_NOT_RUN = ("UNSUPPORTED", "XFAIL", "SKIPPED", "EXCLUDED")


def _is_lit(value: Any) -> bool:
    return isinstance(value, dict) and first_row(value.get("tests")).keys() >= {"name", "code", "elapsed"}


def _from_lit(report: dict[str, Any], document: Document) -> Result:
    figures, problems = Figures(), []
    for test in report["tests"]:
        name, code = test["name"], test["code"]
        if code not in _PASSED:
            problems.append(Problem("skipped" if code in _NOT_RUN else "failed", name, f"lit says {code}"))
        elif test.get("metrics"):
            _add_test(figures, name, test["metrics"])
        else:
            figures.repetitions(name, {}, "elapsed", [test.get("elapsed")], SECONDS)
    return Result(LIT.FORMAT, figures.build(), problems=problems)


LIT = JsonReader("lit", [('"tests"', '"code"', '"elapsed"')], _is_lit, _LIT, each(_from_lit))
