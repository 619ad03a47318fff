"""The `[io]` section."""

from pydantic import Field

from benchlake.config.section import Section


class IoSettings(Section):
    """The I/O report. A change applies to runs collected afterwards, or again with `--replace`."""

    devices: list[str] = Field(
        default=[],
        description="The devices to total on each host, as `device` or `host:device` patterns. By default, "
        "whole disks: no partitions, and no loop, RAM, RAID or mapped devices beside them.",
        examples=[["nvme*n1"]],
    )
    min_disk_share: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="Warn when the disks read less than this share of what the workload did; 0 never warns.",
    )
    trace_shift: float = Field(
        default=0.0,
        ge=-1e9,
        le=1e9,
        description="Seconds to add to iostat's times, when it ran in another time zone than the workload.",
        examples=[-7200.0],
    )
