"""The `[compare]` section."""

from pydantic import Field, field_validator

from benchlake.config.section import Section


class CompareSettings(Section):
    """How two sides are compared."""

    min_change: float = Field(
        default=0.03, ge=0, lt=1, description="Smaller differences are ignored; 0.03 is 3%."
    )
    alpha: float = Field(
        default=0.05,
        gt=0,
        le=0.5,
        description="The accepted chance of any false verdict of change in one comparison, however many "
        "series it has. Intervals have the confidence 1 - alpha.",
    )
    variants: list[tuple[str, str]] = Field(
        default=[],
        description="Pairs of base and candidate variants that every night compares.",
        examples=[[["gcc", "clang"]]],
    )

    @field_validator("variants")
    @classmethod
    def _two_names(cls, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        if same := [base for base, candidate in pairs if base == candidate]:
            raise ValueError(f'"{same[0]}" is paired with itself')
        return pairs
