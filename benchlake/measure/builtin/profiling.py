"""Profiles one pipeline while it has the machine to itself: a user's, or else the built-in one."""

from pathlib import Path
from typing import Any

from benchlake.config import Config
from benchlake.measure.builtin.workload import sample_pipeline
from benchlake.measure.exclusive import measuring
from benchlake.pipelines import Profile, profile
from benchlake.pipelines.targets import drain, profile_target


def run_profile(config: Config, target: str, name: str, elements: int, seconds: float) -> Profile[Any]:
    """`target` is a key of `config.pipelines`, `module:function`, `file.py:function`, or empty."""
    with measuring():
        if target in config.pipelines:
            folder = Path(config.resolve("."))
            return profile_target(config.pipelines[target], folder, name or target, elements, seconds)
        if target:
            return profile_target(target, Path.cwd(), name, elements, seconds)
        with sample_pipeline(config) as dataset:
            return drain(profile(dataset, name=name or "builtin-profile"), elements, seconds)
