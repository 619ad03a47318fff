"""The `[schedule]` section."""

from pydantic import Field

from benchlake.config.section import Section


class ScheduleSettings(Section):
    """When `benchlake serve` runs the nightly flow."""

    cron: str = Field(default="0 2 * * *", description="A cron expression.")
    timezone: str = Field(default="UTC", description="The time zone of the cron expression.")
