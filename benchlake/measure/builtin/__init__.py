"""The built-in suite: a sharded training-style read, and checkpoints, on this machine's storage."""

from benchlake.measure.builtin.launch import run_builtin

__all__ = ["run_builtin"]
