"""The trace of `torch.profiler` (`export_chrome_trace`). Each call is a sample, and so is their sum."""

import re
from collections import defaultdict
from typing import Any

from benchlake.readers.formats.figures import MICROSECONDS, Figures
from benchlake.readers.formats.reader import JsonReader, each, has_keys
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import number
from benchlake.readers.parsing.shapes import shape
from benchlake.readers.settings import config_of, settings
from benchlake.results import Result

FORMAT = "torch-profiler"
_MARKS = [('"schemaVersion"', '"traceEvents"')]
_EVENT = {"name?": str, "cat?": str, "args?": dict}
_SHAPE = shape({"traceEvents": [_EVENT], "deviceProperties?": [{"name": str}], "distributedInfo?": dict})
_CATEGORIES = ("cpu_op", "operator", "kernel", "user_annotation", "gpu_user_annotation", "gpu_memcpy")


def _result(trace: dict[str, Any], document: Document) -> Result:
    calls = defaultdict(list)
    for event in trace["traceEvents"]:
        category = (event.get("cat") or "").lower()
        if event.get("ph") == "X" and category in _CATEGORIES:
            name = re.sub(r"#\d+$", "", event.get("name") or "")  # as in ProfilerStep#7
            shapes = (event.get("args") or {}).get("Input Dims")
            calls[name, category, str(shapes or "")].append(number(event.get("dur"), name))
    figures = Figures()
    for (name, category, shapes), durations in calls.items():
        params = settings({"category": category, "shapes": shapes})
        figures.repetitions(name, params, "duration", durations, MICROSECONDS)
        figures.summary(name, params, "total duration", sum(durations), MICROSECONDS)
    steps = len(calls.get(("ProfilerStep", "user_annotation", ""), ()))
    world_size = (trace.get("distributedInfo") or {}).get("world_size")
    gpus = sorted({device["name"] for device in trace.get("deviceProperties") or []})
    config = config_of({"steps": steps, "world_size": world_size})
    return Result(FORMAT, figures.build(), environment=settings({"devices": ", ".join(gpus)}), config=config)


READER = JsonReader(FORMAT, _MARKS, has_keys("schemaVersion", "traceEvents"), _SHAPE, each(_result))
