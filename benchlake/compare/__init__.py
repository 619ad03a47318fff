"""Did a series change between two sides?

Read in this order:

- `figures`, `noise`, `statistics`, `caveats`: a side's figures, the noise between runs, the test, and its
  warnings. They are pure functions of arrays.
- `pairing`, `verdicts`: two sides become rows of `comparisons`, and rows add up to totals.
- `baselines`, `pins`, `lookback`, `sides`, `comparer`, `update`: every night, each side of the lake is
  compared with its baseline.
- `request`: `benchlake compare`, on files and on names in the lake.
- `blocks`: the report.

`stopping` ends an interleaved measurement, and `benchmark_report` holds the public Python classes.
"""
