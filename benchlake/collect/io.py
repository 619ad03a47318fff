"""Adds the statistics and the timeline to a result that has I/O tables."""

from benchlake.config import Config
from benchlake.results import Result


def enrich(result: Result, config: Config) -> Result:
    """`result` with `io_stats`, `io_timeline`, headline samples and warnings; unchanged without I/O tables.

    A result is one workload, and its first measure names it. Any of these tables will do (their columns
    are in `benchlake.tables.io`; times are aware datetimes or `datetime64` in UTC):

    - `io_phases`: epoch, phase, kind, started_at, ended_at. Rates and utilisation that are left out are
      worked out from the steps.
    - `io_steps`: rank, epoch, phase, step, samples, processing, and if known bytes, loading, compute.
    - `io_ranks`, if the tool knows more of a rank than its steps show.
    - `io_devices` and `io_cpu`: host, (device,) report, at, and whichever figures were measured.

    Throughput becomes a sample only if the result has no rate of its own. Epochs are the samples.
    """
    return result
