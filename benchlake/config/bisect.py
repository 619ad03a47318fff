"""The `[bisect]` section."""

from pydantic import Field

from benchlake.config.section import Section


class BisectSettings(Section):
    """How bisect builds and measures a commit."""

    source: str = Field(
        default="", description="The command source to measure, if there are several.", examples=["kernels"]
    )
    build: list[str] = Field(
        default=[],
        description="Builds a commit, at the top of its worktree. A commit that fails it is skipped.",
        examples=[["sh", "-c", "cmake -B build && cmake --build build"]],
    )
    build_timeout: float = Field(default=3600, gt=0, description="Seconds after which a build has failed.")
    min_change: float = Field(
        default=0.01, gt=0, lt=1, description="A smaller change counts as not reproduced; 0.01 is 1%."
    )
    budget: float = Field(
        default=1800, gt=0, description="Seconds of measuring after which a commit is judged as it stands."
    )
    max_repetitions: int = Field(
        default=100, ge=5, description="Rounds of measuring after which a commit is judged as it stands."
    )
    folder: str = Field(
        default="",
        description="Holds worktrees, progress and logs; else benchlake/bisect in the user's cache folder.",
        examples=["/var/tmp/bisect"],
    )
