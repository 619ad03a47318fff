"""The `[bisect]` section."""

from pydantic import Field

from benchlake.config.section import Section


class BisectSettings(Section):
    """How bisect builds and measures a commit."""

    repository: str = Field(default=".", description="The git repository.")
