"""The `[notify]` section."""

from pydantic import Field, field_validator

from benchlake.config.section import Section


class NotifySettings(Section):
    """Who is told of regressions and failed nights."""

    urls: list[str] = Field(
        default=[],
        description="Apprise URLs (Slack, mail, webhooks and more); ${NAME} takes an environment variable.",
        examples=[["${SLACK_URL}"]],
    )
    blocks: list[str] = Field(
        default=[],
        description="Saved Prefect notification blocks, each as type/name.",
        examples=[["slack-webhook/benchmarks"]],
    )
    link: str = Field(
        default="",
        description="The address of the published site, which ends each message.",
        examples=["https://example.com/benchmarks/"],
    )

    @field_validator("blocks")
    @classmethod
    def _type_and_name(cls, blocks: list[str]) -> list[str]:
        if any(block.count("/") != 1 or not all(block.split("/")) for block in blocks):
            raise ValueError("give each block as type/name, such as slack-webhook/benchmarks")
        return blocks
