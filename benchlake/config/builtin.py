"""The `[builtin]` section."""

from pydantic import Field

from benchlake.config.section import Section


class BuiltinSettings(Section):
    """The built-in suite."""

    folder: str = Field(default="", description="Where it writes its files; it tests that storage.")
