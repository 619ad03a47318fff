"""Google Benchmark. Read `rows`, then `json` (and its fast path, `stream`) and `text`."""
