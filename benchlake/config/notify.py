"""The `[notify]` section."""

from pydantic import Field

from benchlake.config.section import Section


class NotifySettings(Section):
    """Who is told of regressions and failed nights."""

    urls: list[str] = Field(default=[], description="Apprise URLs.", examples=[["${SLACK_URL}"]])
