"""Runs benchmarks, alone on the machine. `sources.run_source` runs a configured command.

Read `sources`, then `executions` (one execution and its result), `interleave` (a base against a candidate),
and `process` with `supervisor` (no process is left behind). `exclusive` holds the machine's locks,
`interpreter` finds a command's Python, and `builtin/` is the built-in suite.
"""
