"""A benchmark command of a source."""

from pydantic import Field

from benchlake.config.section import Section


class CommandSettings(Section):
    """The keys of a source that runs its benchmark."""

    command: list[str] = Field(default=[], description="The program and its arguments; no shell is involved.")
    base_command: list[str] = Field(default=[], description="A second command to measure `command` against.")
    cwd: str = Field(default=".", description="The folder to run in, from the config's folder.")
