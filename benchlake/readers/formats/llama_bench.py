"""llama.cpp's `llama-bench`. Each of its outputs gives rows, and the rows give runs."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from benchlake.nights.times import LONGEST_PAUSE
from benchlake.readers.formats.figures import NANOSECONDS, RATE, Figures
from benchlake.readers.formats.reader import Reader, RecordsReader
from benchlake.readers.parsing.cells import decimal_mark, parse_number
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, first_record, moment, number
from benchlake.readers.parsing.shapes import shape
from benchlake.readers.parsing.sheets import Sheet, SheetReader
from benchlake.readers.settings import Settings, config_of, split_settings, without
from benchlake.results import Problem, Result

_KEYS = ("build_commit", "model_type", "n_prompt", "n_gen", "avg_ts")
_ENVIRONMENT = ("build_commit", "build_number", "cpu_info", "gpu_info")
_NO_SETTING = re.compile(rf"test|n_prompt|n_gen|n_depth|\w+_(?:ns|ts)|{'|'.join(_ENVIRONMENT)}")
_ERROR = re.compile(r"\b(?:main|llama_bench|test_\w+): (?:error: |failed to ).*|\bggml_abort\b")
_GPU = re.compile(r"^(?: +Device \d+:|ggml_vulkan: \d+ =) ([^,|\n]*[^,|\s])", re.MULTILINE)
_DEFAULTS = {
    **dict.fromkeys(("model_filename", "model_type", "backends", "n_threads"), ()),
    **dict.fromkeys(("cpu_strict", "n_cpu_moe", "main_gpu", "no_kv_offload", "tensor_split"), ("0",)),
    **dict.fromkeys(("use_direct_io", "embeddings", "no_op_offload", "no_host", "fit_target"), ("0",)),
    **dict.fromkeys(("devices", "load_mode", "lazy_mode"), ("auto",)),
    "n_batch": ("2048",), "n_ubatch": ("512",), "cpu_mask": ("0x0",), "poll": ("50",),
    "type_k": ("f16",), "type_v": ("f16",), "n_gpu_layers": ("99", "-1"), "split_mode": ("layer",),
    "tensor_buft_overrides": ("none",), "use_mmap": ("1",), "repack": ("1",), "flash_attn": ("-1", "auto"),
}  # fmt: skip


@dataclass
class _Run:
    first_row: Mapping[str, Any]
    started_at: datetime | None
    problems: list[Problem]
    figures: Figures = field(default_factory=Figures)
    tests: dict[str, dict[str, str]] = field(default_factory=dict)
    """The `config` of each."""


def _results(format: str, rows: Iterable[Mapping[str, Any]], document: Document) -> list[Result]:
    """People append to these files: a repeated test, another build or machine or a pause starts a run."""
    runs: list[_Run] = []
    previous = None
    for row in rows:
        problems: list[Problem] = []
        name, (params, config) = _name(row), _setup(row)
        time = moment(row.get("test_time"), document.settings, problems)
        test = f"{name} {params}"
        paused = time and previous and abs(time - previous) > LONGEST_PAUSE
        elsewhere = runs and any(row.get(key) != runs[-1].first_row.get(key) for key in _ENVIRONMENT)
        if not runs or any((paused, elsewhere, test in runs[-1].tests)):
            runs.append(_Run(row, time, problems))
        runs[-1].tests[test] = config
        _add(runs[-1].figures, name, params, row)
        previous = time
    # It stops at the first error, which only standard error names.
    if (error := _ERROR.search(document.text)) or not runs:
        runs = runs or [_Run({}, None, [])]
        runs[-1].problems.append(Problem("failed", "", error[0][:200] if error else "no test finished"))
    announced = {"devices": ", ".join(dict.fromkeys(_GPU.findall(document.text)))}
    return [
        Result(
            format,
            run.figures.build(),
            run.started_at,
            environment=facts(announced) | facts(run.first_row, _ENVIRONMENT),
            config=config_of(*run.tests.values()),
            problems=run.problems,
        )
        for run in runs
    ]


def _add(figures: Figures, name: str, params: dict[str, str], row: Mapping[str, Any]) -> None:
    figures.summary(name, params, "avg_ts", row["avg_ts"], RATE)
    if row.get("samples_ns"):
        figures.repetitions(name, params, "time", row["samples_ns"], NANOSECONDS)
    else:
        figures.summary(name, params, "time", row.get("avg_ns"), NANOSECONDS)


def _name(row: Mapping[str, Any]) -> str:
    """As the Markdown table has it: `pp512`, `tg128`, `pp512+tg128 @ d1024`."""
    if "test" in row:
        return str(row["test"])
    prompt, generated, depth = (number(row.get(key, 0), key) for key in ("n_prompt", "n_gen", "n_depth"))
    parts = [f"{kind}{tokens:.0f}" for kind, tokens in (("pp", prompt), ("tg", generated)) if tokens]
    return "+".join(parts) + (f" @ d{depth:.0f}" if depth else "")


def _setup(row: Mapping[str, Any]) -> Settings:
    given = {key: int(value) if isinstance(value, bool) else value for key, value in row.items()}
    given = without(given, filter(_NO_SETTING.fullmatch, row))
    *folders, given["model_filename"] = re.split(r"[/\\]", str(row.get("model_filename", "")))
    given["model_folder"] = "/".join(folders)
    if "test" not in row:
        return split_settings(given, _DEFAULTS, lists_all=True)
    # Markdown has a column only for a setting that was chosen.
    params, config = split_settings(without(given, ["model_n_params"]), _DEFAULTS)
    return Settings(params, config | facts(row, ["model_n_params"]))


# `llama-bench -o json` and `-o jsonl`.

_SHAPE = shape([dict.fromkeys(_KEYS, Any)])


def _is_row(value: Any) -> bool:
    return first_record(value).keys() >= {"build_commit", "n_prompt"}


_MARKS = [('"build_commit"', '"model_filename"')]
JSON = RecordsReader("llama-bench", _MARKS, _is_row, _SHAPE, partial(_results, "llama-bench"))


# `llama-bench -o csv`.

_NUMBERS = ("avg_", "n_", "tensor_split")


def _key(name: str) -> str:
    return name.lower().replace(" ", "_")


def _is_header(cells: list[str]) -> bool:
    return set(_KEYS) <= set(map(_key, cells))


def _from_sheets(sheets: Iterable[Sheet], document: Document) -> list[Result]:
    rows = []
    for sheet in sheets:
        table = [
            {_key(key): cell for key, cell in zip(sheet.header, row, strict=True) if key}
            for row in sheet.rows
        ]
        mark = decimal_mark((row["avg_ts"] for row in table), sheet.separator, document.settings.decimal)
        for at, row in enumerate(table):
            numeric = [key for key in row if key.startswith(_NUMBERS) and row[key] and "/" not in row[key]]
            with document.at(sheet.place(at)):
                numbers = {key: parse_number(row[key], mark)[0] for key in numeric}
            if row["model_type"]:  # else it is a spreadsheet's total
                rows.append(row | numbers)
    return _results(CSV.FORMAT, rows, document)


CSV = SheetReader("llama-bench-csv", _is_header, _from_sheets)


# The table that llama-bench prints by default.

_HEADER = re.compile(r"^[ \t]*\| *model *\|.*\| *test *\| *t/s *\|[ \t]*$", re.MULTILINE)
_BUILD = re.compile(r"^build: (\w+) \((\d+)\)", re.MULTILINE)
_MEAN = re.compile(r"(\d+(?:[.,]\d\d?)?)(?: .*)?")
_FIELDS = {
    "model": "model_type", "params": "model_n_params", "backend": "backends", "t/s": "avg_ts",
    "ngl": "n_gpu_layers", "threads": "n_threads", "sm": "split_mode", "nkvo": "no_kv_offload",
    "fa": "flash_attn", "mmap": "use_mmap", "dio": "use_direct_io", "lm": "load_mode", "embd": "embeddings",
    "nopo": "no_op_offload", "noh": "no_host", "dev": "devices", "ts": "tensor_split",
    "ot": "tensor_buft_overrides", "fitt": "fit_target", "fitc": "fit_min_ctx",
}  # fmt: skip


def _is_markdown(document: Document) -> bool:
    return document.mentions("t/s", "model") and _HEADER.search(document.printed) is not None


def _cells(line: str) -> list[str]:
    """A bar within a cell, as in the pattern of `-ot`, has no space beside it."""
    return [cell.strip() for cell in re.split(r"(?<!\S)\||\|(?!\S)", line.strip())[1:-1]]


def _read_markdown(document: Document) -> list[Result]:
    rows: list[dict[str, str]] = []
    waiting: list[dict[str, str]] = []
    fields: list[str] = []
    for at, line in enumerate(document.printed.split("\n"), start=1):
        if _HEADER.match(line):
            fields = [_FIELDS.get(cell, cell) for cell in _cells(line)]
        elif build := _BUILD.match(line):
            rows += (row | {"build_commit": build[1], "build_number": build[2]} for row in waiting)
            waiting, fields = [], []
        elif fields and re.match(r"\s*\|.*\w", line):
            row = dict(zip(fields, cells := _cells(line), strict=False))
            if len(cells) != len(fields) or not (mean := _MEAN.fullmatch(cells[-1])):
                raise document.error("the row is cut short, or does not end in tokens a second", f"line {at}")
            name = re.sub(r"(pp|tg) (?=\d)", r"\1", row["test"])  # early versions wrote "pp 512"
            waiting.append(row | {"test": name, "avg_ts": mean[1].replace(",", ".")})
    return _results(MARKDOWN.FORMAT, rows + waiting, document)


MARKDOWN = Reader("llama-bench-markdown", _is_markdown, _read_markdown)
