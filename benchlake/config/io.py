"""The `[io]` section."""

from pydantic import Field

from benchlake.config.section import Section


class IoSettings(Section):
    """The I/O report."""

    devices: list[str] = Field(default=[], description="Devices to total, as patterns.", examples=[["nvme*"]])
