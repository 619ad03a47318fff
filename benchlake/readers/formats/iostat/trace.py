"""An iostat trace, whether it came as text or JSON, turned into samples and I/O tables."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchlake.readers.formats.iostat.times import Times, read_times
from benchlake.readers.parsing.document import Document
from benchlake.results import Better, Columns, Problem, Result, SampleBuilder

CPU = "avg-cpu"
_SIZES = {"kB": 2.0**10, "MB": 2.0**20, "GB": 2.0**30, "sec": 512.0, "Blk": 512.0}
_SIZE = "(kB|MB|GB|sec|Blk)"
_DEVICE_COLUMNS = {
    "read_bytes_per_second": f"r{_SIZE}/s|{_SIZE}_read/s",
    "write_bytes_per_second": f"w{_SIZE}/s|{_SIZE}_wrtn/s",
    "reads_per_second": "r/s",
    "writes_per_second": "w/s",
    "read_wait": "r_await",
    "write_wait": "w_await",
    "queue_length": "aqu-sz|avgqu-sz",
    "busy": "%?util",
}


@dataclass
class Report:
    """Figures by device and column, as iostat printed them."""

    stamp: str | None = None
    cpu: dict[str, Any] = field(default_factory=dict)
    devices: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass
class IostatTrace:
    """One execution of iostat on one host."""

    host: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    reports: list[Report] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    boot_layout: bool = False
    """The layout before the first report is that of a run without `-y`."""
    commas: bool = False


@lru_cache(maxsize=256)
def meaning(column: str) -> tuple[float, str | None, Better]:
    """A device column's factor to base units, its unit and its better direction."""
    if size := re.fullmatch(rf"[rwd]?{_SIZE}(_\w+(?:\+d)?)?(/s)?", column):
        return (_SIZES[size[1]], "bytes/s", "higher") if size[3] else (_SIZES[size[1]], "bytes", None)
    if column.endswith(("await", "svctm")):
        return 1e-3, "s", "lower"
    if column.endswith(("areq-sz", "avgrq-sz")):
        return _SIZES["sec" if column == "avgrq-sz" else "kB"], "bytes", None
    if column == "tps" or column.endswith("/s"):
        return 1.0, "1/s", "higher" if column in ("tps", "r/s", "w/s") else None
    return 1.0, "%" if column.startswith("%") or column.endswith(("util", "rqm")) else None, None


@dataclass
class DeviceColumns:
    """A device's (or the processors') columns in base units, and the reports that they came from."""

    reports: NDArray[np.int64]
    columns: dict[str, NDArray[np.float64]]

    def find(self, pattern: str) -> NDArray[np.float64]:
        found = (values for name, values in self.columns.items() if re.fullmatch(pattern, name))
        return next(found, np.full(len(self.reports), np.nan))


@dataclass
class Host:
    name: str
    environment: dict[str, str]
    times: Times
    cpu: DeviceColumns
    devices: dict[str, DeviceColumns]
    warnings: list[str]


def host_of(trace: IostatTrace, document: Document, near: float | None = None) -> Host:
    rows: dict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)
    for index, report in enumerate(trace.reports):
        for device, figures in report.devices.items():
            rows[device].append((index, figures))
    try:
        cpu = _series([(index, r.cpu) for index, r in enumerate(trace.reports) if r.cpu], scaled=False)
        devices = {device: _series(figures, scaled=True) for device, figures in sorted(rows.items())}
    except (TypeError, ValueError, OverflowError) as error:
        raise document.error(f"a figure is not a number ({error})", f"host {trace.host}") from error
    times = read_times([report.stamp for report in trace.reports], document.settings, near, trace.commas)
    warnings = [*trace.warnings, *filter(None, [times.doubt]), *_mend_written_megabytes(devices)]
    return Host(trace.host or "unknown", trace.environment, times, cpu, devices, warnings)


def _series(rows: list[tuple[int, dict[str, Any]]], scaled: bool) -> DeviceColumns:
    layouts = dict.fromkeys(tuple(row) for _, row in rows)
    names = dict.fromkeys(name for layout in layouts for name in layout)
    cells = chain.from_iterable(row.values() if len(layouts) == 1 else map(row.get, names) for _, row in rows)
    matrix = np.fromiter(cells, np.float64).reshape(len(rows), len(names))
    with np.errstate(over="ignore"):
        columns = {name: matrix[:, at] * (meaning(name)[0] if scaled else 1) for at, name in enumerate(names)}
    return DeviceColumns(np.array([index for index, _ in rows], dtype=np.int64), columns)


def _mend_written_megabytes(devices: dict[str, DeviceColumns]) -> Iterator[str]:
    """Some builds (Ubuntu 20.04) print sectors in the JSON's `wMB/s`."""
    stated = sum(np.nansum(series.find("wMB/s")) for series in devices.values())
    implied = sum(np.nansum(series.find("w/s") * series.find("wareq-sz")) for series in devices.values())
    if 1800 * implied < stated < 2300 * implied:
        for series in devices.values():
            series.find("wMB/s")[:] /= 2048
        yield "This iostat build prints wMB/s 2048 times too large (see w/s × wareq-sz); it was corrected."


def host_tables(hosts: list[Host]) -> dict[str, Columns]:
    """`io_devices` and `io_cpu`. The reports of a host that was traced twice are numbered on."""
    devices, processors, earlier = [], [], defaultdict[str, int](int)
    for host in hosts:
        for device, series in host.devices.items():
            figures = {column: series.find(pattern) for column, pattern in _DEVICE_COLUMNS.items()}
            names = np.full(len(series.reports), device, dtype=object)
            devices.append({**_keys(host, series, earlier[host.name]), "device": names, **figures})
        if len(host.cpu.reports):
            figures = {name: host.cpu.find(f"%?{name}") for name in ("user", "iowait", "steal", "idle")}
            figures["user"] = figures["user"] + np.nan_to_num(host.cpu.find("%?nice"))
            figures["system"] = host.cpu.find("%?sys(tem)?")
            processors.append({**_keys(host, host.cpu, earlier[host.name]), **figures})
        earlier[host.name] += len(host.times.seconds)
    return {name: joined(parts) for name, parts in (("io_devices", devices), ("io_cpu", processors)) if parts}


def _keys(host: Host, series: DeviceColumns, earlier: int) -> dict[str, NDArray[Any]]:
    return {
        "host": np.full(len(series.reports), host.name, dtype=object),
        "report": series.reports + earlier,
        "at": (host.times.seconds[series.reports] * 1e6).astype("datetime64[us]"),
    }


def joined(parts: list[dict[str, NDArray[Any]]]) -> Columns:
    """Pieces of a table as one, with text as lists."""
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return {name: column.tolist() if column.dtype == object else column for name, column in columns.items()}


def results_of(traces: list[IostatTrace], document: Document, format: str) -> list[Result]:
    """The hosts of a file are one result; a host that comes again starts the next."""
    groups: list[list[Host]] = [[]]
    for trace in traces:
        leave_out_boot_report(trace)
        if any(report.cpu or report.devices for report in trace.reports):
            host = host_of(trace, document)
            if any(other.name == host.name for other in groups[-1]):
                groups.append([])
            groups[-1].append(host)
    if not groups[0]:
        raise document.error("it holds no whole iostat report")
    return [_result(hosts, format) for hosts in groups]


def _result(hosts: list[Host], format: str) -> Result:
    builder = SampleBuilder()
    for host in hosts:
        params = {"host": host.name} if len(hosts) > 1 else {}
        for device, series in host.devices.items():
            for column, values in series.columns.items():
                builder.add(device, column, values.tolist(), *meaning(column)[1:], params)
        for column, values in host.cpu.columns.items():
            builder.add(CPU, column, values.tolist(), "%", None, params)
    times = [time for host in hosts for time in host.times.seconds.tolist() if 0 <= time < 1e11]
    return Result(
        format,
        builder.build(),
        started_at=datetime.fromtimestamp(min(times), UTC) if times else None,
        host=None if hosts[0].name == "unknown" else hosts[0].name,
        environment=hosts[0].environment,
        problems=[Problem("warning", "", text) for host in hosts for text in host.warnings],
        tables=host_tables(hosts),
    )


def leave_out_boot_report(trace: IostatTrace) -> None:
    if not trace.reports or not _starts_since_boot(trace):
        return
    if len(trace.reports) == 1:
        trace.warnings.append("The only report is the mean since boot; give iostat an interval and -y.")
    else:
        del trace.reports[0]
        trace.warnings.append("The first report, the mean since boot, was left out; -y omits it.")


def _starts_since_boot(trace: IostatTrace) -> bool:
    """No field says so. Totals tell how long a report lasted; failing that, the layout is a hint."""
    first, *later = map(_seconds_covered, trace.reports[:10])
    if first and (known := [seconds for seconds in later if seconds]):
        return first > 3 * max(known)
    rates = [
        value
        for figures in trace.reports[0].devices.values()
        for name, value in figures.items()
        if name in ("tps", "r/s", "w/s") and isinstance(value, float) and value
    ]
    # Requests counted over one second are whole numbers, which a mean since boot hardly is.
    return trace.boot_layout and not (rates and all(rate.is_integer() for rate in rates))


def _seconds_covered(report: Report) -> float:
    usable = []
    for figures in report.devices.values():
        for name, rate in figures.items():
            total = figures.get(name.removesuffix("/s")) if name.endswith(("_read/s", "_wrtn/s")) else None
            if isinstance(rate, int | float) and isinstance(total, int | float):
                usable.append((rate, total))
    rate, total = max(usable, default=(0, 0))
    return float(total / rate) if rate > 0 and total < 1e300 else 0.0
