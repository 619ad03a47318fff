"""optimum-benchmark's `benchmark.json`, and `benchmark_report.json`, which lacks the config."""

from typing import Any

from benchlake.readers.formats.figures import BYTES, RATE, SECONDS, Figures
from benchlake.readers.formats.naming import model_name, name_in_path
from benchlake.readers.formats.reader import RecordsReader, each
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts
from benchlake.readers.parsing.quantities import Unit
from benchlake.readers.parsing.shapes import check, shape
from benchlake.readers.settings import OFF, config_of, split_settings, without
from benchlake.results import Result

FORMAT = "optimum-benchmark"
_KINDS = ("latency", "throughput", "memory", "energy", "efficiency")
_REPORT = shape({str: {f"{kind}?": {"unit": str} for kind in _KINDS}})
_GROUPS = ("input_shapes", "generate_kwargs", "training_arguments")
_SCENARIO = {f"{group}?": dict for group in _GROUPS}
_CONFIG = shape(
    {"name?": str, "backend?": dict, "scenario?": _SCENARIO, "launcher?": dict, "environment?": dict}
)
_DEFAULTS = {
    "*": OFF, "eval_mode": ("True",), "torch_compile_target": ("forward",), "serving_mode": ("offline",),
    "do_train": ("True",), "skip_memory_metrics": ("True",), "gradient_accumulation_steps": ("1",),
    "eval_strategy": ("no",), "evaluation_strategy": ("no",), "save_strategy": ("no",),
}  # fmt: skip
_LAUNCHER_DEFAULTS = {"nproc_per_node": (), "min_nodes": ("1",), "max_nodes": ("1",)}
# What follows from the model, how its container is run, and what is to be measured.
_CIRCUMSTANCES = ("_target_", "library", "model_type", "processor", "volumes", "environment", *_KINDS)


def fits(value: Any) -> bool:
    report = value.get("report", value) if isinstance(value, dict) else None
    targets = report.values() if isinstance(report, dict) else ()
    return any(isinstance(target, dict) and target.keys() >= set(_KINDS) for target in targets)


def _result(content: dict[str, Any], document: Document) -> Result:
    config = check(content.get("config") or {}, _CONFIG)
    backend, scenario = config.get("backend") or {}, config.get("scenario") or {}
    model = str(backend.get("model") or "")
    every = without(backend | scenario, ("name", *_GROUPS))
    for group in _GROUPS:
        every |= scenario.get(group) or {}
    every |= {"backend": backend.get("name"), "model": model_name(model), "model_path": model}
    params, setup = split_settings(without(every, _CIRCUMSTANCES), _DEFAULTS)
    launched = split_settings(config.get("launcher") or {}, _LAUNCHER_DEFAULTS, lists_all=True)
    params |= launched.params
    setup |= config_of({"launcher": launched.config}, {key: every.get(key) for key in _CIRCUMSTANCES})
    name, figures = config.get("name") or name_in_path(document, "benchmark_report"), Figures()
    for target, kinds in sorted(check(content.get("report", content), _REPORT).items()):
        _add(figures, f"{name} {target}", params, {kind: kinds.get(kind) or {} for kind in _KINDS})
    environment = facts(config.get("environment") or {})
    environment.pop("cpu_ram_mb", None)  # it moves from boot to boot
    return Result(FORMAT, figures.build(), environment=environment, config=setup)


def _add(figures: Figures, name: str, params: dict[str, str], kinds: dict[str, dict[str, Any]]) -> None:
    latency, throughput, memory, energy, efficiency = kinds.values()
    figures.repetitions(name, params, "latency", latency.get("values") or [], SECONDS)
    figures.summary(name, params, "latency mean", latency.get("mean"), SECONDS)
    figures.summary(name, params, "throughput", throughput.get("value"), RATE)
    for key in sorted(key for key in memory if key.startswith("max_")):
        figures.summary(name, params, key, memory[key], BYTES._replace(factor=1e6))
    figures.summary(name, params, "energy", energy.get("total"), Unit(energy.get("unit"), 1.0, "lower"))
    per_energy = Unit(efficiency.get("unit"), 1.0, "higher")
    figures.summary(name, params, "efficiency", efficiency.get("value"), per_energy)


READER = RecordsReader(FORMAT, [[f'"{kind}"' for kind in _KINDS]], fits, list, each(_result))
