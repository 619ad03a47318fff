"""The `[pages]` section."""

from pydantic import Field, field_validator

from benchlake.config.section import Section


class PageSettings(Section):
    """The published site."""

    title: str = Field(default="benchlake", description="The heading of every page.")
    url: str = Field(
        default="",
        description="Where people open the front page; summaries then link to it.",
        examples=["https://example.com/benchmarks/index.html"],
    )
    commit_url: str = Field(
        default="",
        description="A link to a commit, with {commit} for its hash.",
        examples=["https://example.com/repo/commit/{commit}"],
    )
    stale_after_hours: float = Field(
        default=36,
        gt=0,
        le=1e6,
        description="The site says that it is stale once its newest result is this old.",
    )
    branches: int = Field(
        default=20, ge=0, description="How many of the latest branches are shown beside the default one."
    )

    @field_validator("url", "commit_url")
    @classmethod
    def _web_address(cls, address: str) -> str:
        if address and not address.startswith(("https://", "http://")):
            raise ValueError("must start with https:// or http://")
        return address

    @field_validator("commit_url")
    @classmethod
    def _names_the_commit(cls, address: str) -> str:
        if address and "{commit}" not in address:
            raise ValueError("must hold {commit} where the hash goes")
        return address
