"""The `[read]` section."""

from pydantic import Field

from benchlake.config.section import Section


class ReadSettings(Section):
    """How inputs are read. A source may have its own `read` table."""

    format: str = Field(default="", description="Read every input as this format, without detecting it.")
