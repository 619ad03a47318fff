"""The `[investigate]` and `[bisect]` sections."""

from pydantic import Field

from benchlake.config.section import Section


class InvestigateSettings(Section):
    """How much a night spends on confirming its suspects, and finding their commits and functions."""

    budget: float = Field(
        default=3600, ge=0, description="Start no build or execution after this many seconds; 0 turns it off."
    )
    incidents: int = Field(default=5, ge=1, description="The most incidents that one night investigates.")


class BisectSettings(Section):
    """How scan, bisect, an investigation and `compare REF` build and measure a commit."""

    source: str = Field(
        default="",
        description="The source whose command is measured, if there are several.",
        examples=["kernels"],
    )
    build: list[str] = Field(
        default=[],
        description="The build command, run in a commit's worktree. If it fails, the commit is skipped.",
        examples=[["sh", "-c", "cmake -B build && cmake --build build"]],
    )
    build_timeout: float = Field(default=3600, gt=0, description="Seconds after which a build has failed.")
    min_change: float = Field(
        default=0,
        ge=0,
        lt=1,
        description="Unless 0, replaces every series' threshold in `benchlake bisect`.",
    )
    budget: float = Field(default=1800, gt=0, description="The most seconds for comparing two commits.")
    max_repetitions: int = Field(default=100, ge=5, description="The most rounds for comparing two commits.")
    folder: str = Field(
        default="",
        description="For worktrees, progress and logs. By default, benchlake/bisect in the user's cache.",
        examples=["/var/tmp/bisect"],
    )
