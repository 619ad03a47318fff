"""The `[changes]` section."""

from pydantic import Field

from benchlake.config.section import Section


class ChangeSettings(Section):
    """How changes are found in a series' history."""

    too_noisy: float = Field(
        default=0.25, gt=0, description="A series that cannot show a step this large is too noisy."
    )
