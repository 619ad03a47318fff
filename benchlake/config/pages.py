"""The `[pages]` section."""

from pydantic import Field

from benchlake.config.section import Section


class PageSettings(Section):
    """The published site."""

    title: str = Field(default="benchlake", description="The heading of every page.")
    commit_url: str = Field(
        default="",
        description="A link to a commit, with {commit} for its hash.",
        examples=["https://example.com/repo/commit/{commit}"],
    )
