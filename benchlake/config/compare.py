"""The `[compare]` section."""

from pydantic import Field

from benchlake.config.section import Section


class CompareSettings(Section):
    """How two sides are compared."""

    min_change: float = Field(
        default=0.03, ge=0, lt=1, description="Smaller differences are ignored; 0.03 is 3%."
    )
    variants: list[tuple[str, str]] = Field(
        default=[], description="Pairs of base and candidate variants.", examples=[[["gcc", "clang"]]]
    )
