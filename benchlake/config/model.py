"""The whole config."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field, PrivateAttr, field_validator

from benchlake.config.builtin import BuiltinSettings
from benchlake.config.compare import ChangeSettings, CompareSettings, last_match
from benchlake.config.investigate import BisectSettings, InvestigateSettings
from benchlake.config.io import IoSettings
from benchlake.config.joins import Join
from benchlake.config.limits import Budget, Capacity
from benchlake.config.notify import NotifySettings
from benchlake.config.pages import PageSettings
from benchlake.config.prune import PruneSettings
from benchlake.config.reading import ReadSettings
from benchlake.config.schedule import ScheduleSettings
from benchlake.config.section import Section
from benchlake.config.sources import LabelSettings, Source
from benchlake.errors import UsageError
from benchlake.secrets import expand, remember, remember_addresses, remember_options

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk")


class Config(Section):
    """Relative paths start at the config file's folder."""

    lake: str = Field(default="lake", description="The lake: a folder or an s3:// address.")
    site: str = Field(
        default="site", description="Where the site is published: a folder or an s3:// address."
    )
    repository: str = Field(default=".", description="The git checkout of the measured code.")
    default_branch: str = Field(
        default="",
        description="Only regressions on this branch open incidents. By default, main, master or trunk.",
        examples=["develop"],
    )
    dask_scheduler: str = Field(
        default="", description="Parse and analyse on this Dask cluster.", examples=["tcp://127.0.0.1:8786"]
    )
    better: dict[str, Literal["lower", "higher"]] = Field(
        default={},
        description="Which way is better, by metric or benchmark:metric pattern; the last match wins.",
        examples=[{"cache_hits": "higher"}],
    )
    pipelines: dict[str, str] = Field(
        default={},
        description="Pipelines that the profile flow may run, by name: module:function or file.py:function.",
        examples=[{"train": "loader.py:training_data"}],
    )
    labels: LabelSettings = Field(default_factory=LabelSettings)
    read: ReadSettings = Field(default_factory=ReadSettings)
    compare: CompareSettings = Field(default_factory=CompareSettings)
    changes: ChangeSettings = Field(default_factory=ChangeSettings)
    io: IoSettings = Field(default_factory=IoSettings)
    builtin: BuiltinSettings = Field(default_factory=BuiltinSettings)
    bisect: BisectSettings = Field(default_factory=BisectSettings)
    investigate: InvestigateSettings = Field(default_factory=InvestigateSettings)
    schedule: ScheduleSettings = Field(default_factory=ScheduleSettings)
    notify: NotifySettings = Field(default_factory=NotifySettings)
    pages: PageSettings = Field(default_factory=PageSettings)
    prune: PruneSettings = Field(default_factory=PruneSettings)
    joins: list[Join] = Field(default=[])
    budgets: list[Budget] = Field(default=[])
    capacities: list[Capacity] = Field(default=[])
    sources: list[Source] = Field(default=[])

    @field_validator("sources")
    @classmethod
    def _told_apart(cls, sources: list[Source]) -> list[Source]:
        """Failures are reported by title, so `python a.py` and `python b.py` must not share one."""
        seen: Counter[str] = Counter()
        titled = []
        for source in sources:
            seen[source.title] += 1
            count = seen[source.title]
            if count > 1 and source.name:
                raise ValueError(f'two sources are named "{source.name}"')
            titled.append(
                source if count == 1 else source.model_copy(update={"name": f"{source.title} #{count}"})
            )
        return titled

    @field_validator("capacities")
    @classmethod
    def _named_apart(cls, capacities: list[Capacity]) -> list[Capacity]:
        for name, count in Counter(one.name for one in capacities).items():
            if count > 1:
                raise ValueError(f'two capacities are named "{name}"')
        return capacities

    def model_post_init(self, context: object) -> None:
        if "min_size" in self.changes.model_fields_set and "min_change" not in self.compare.model_fields_set:
            self.__dict__["compare"] = self.compare.model_copy(update={"min_change": self.changes.min_size})

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    def resolve(self, path: str) -> str:
        """A path from the config as an absolute one; an address stays as it is."""
        return absolute(path, self._folder)

    def remember_secrets(self) -> None:
        """From now on mask those that the config holds or names, also in the files of other sources."""
        remember_addresses(self.notify.all_urls)
        for source in self.sources:
            with suppress(UsageError):  # an unset variable is reported where it is used
                variables = {name: expand(value, hide=False) for name, value in source.env.items()}
                remember(variables)
                words = (*source.command, *source.base_command)
                remember_options(expand(word, {**os.environ, **variables}, hide=False) for word in words)

    def comparing(self, **settings: object) -> "Config":
        """A copy with other `[compare]` settings."""
        return self.model_copy(update={"compare": self.compare.model_copy(update=settings)})

    def accepting(self, patterns: list[str]) -> "Config":
        return self.comparing(accept=[*self.compare.accept, *patterns])

    def ignoring(self, params: list[str]) -> "Config":
        return self.comparing(ignore_params=[*self.compare.ignore_params, *params])

    def is_default_branch(self, branch: str) -> bool:
        return branch == self.default_branch if self.default_branch else branch in USUAL_DEFAULT_BRANCHES

    def direction(
        self, benchmark: str, metric: str, known: Literal["lower", "higher"] | None
    ) -> Literal["lower", "higher"] | None:
        """Which way is better: what `better` says, else what the reader knew."""
        return last_match(self.better, benchmark, metric, known)


def absolute(path: str, folder: Path) -> str:
    return path if "://" in path else os.path.abspath(folder / os.path.expanduser(path))
