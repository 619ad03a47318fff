"""What a checkout knows about a commit. Without git, a checkout or the commit, the answer is None."""

import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from benchlake.config.model import USUAL_DEFAULT_BRANCHES

_LOG_LENGTH = 100


class LogEntry(NamedTuple):
    commit: str
    parents: list[str]
    commit_time: datetime
    subject: str


@dataclass(frozen=True)
class Commit:
    log: list[LogEntry]
    """The commit, then its latest ancestors."""
    parents: list[str]
    depth: int | None

    @property
    def ordered_at(self) -> datetime:
        """Never before an ancestor, even if a committer's clock was wrong."""
        return max(entry.commit_time for entry in self.log)


class Checkout:
    def __init__(self, folder: str, default_branch: str = "") -> None:
        self._folder = folder
        self._defaults = (default_branch,) if default_branch else USUAL_DEFAULT_BRANCHES
        self._answers: dict[tuple[str, ...], str | None] = {}

    def _git(self, *arguments: str) -> str | None:
        if arguments not in self._answers:
            try:
                done = subprocess.run(
                    ["git", "-C", self._folder, *arguments], capture_output=True, stdin=subprocess.DEVNULL
                )
                answer = None if done.returncode else done.stdout.decode(errors="replace").strip("\n")
            except (OSError, ValueError):
                answer = None
            self._answers[arguments] = answer
        return self._answers[arguments]

    @cached_property
    def _exists(self) -> bool:
        return self._git("rev-parse", "--git-dir") is not None

    def resolve(self, name: str) -> str | None:
        """The full hash of a commit, tag or branch."""
        if not self._exists or name.startswith("-"):
            return None
        return self._git("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")

    @cached_property
    def _default(self) -> tuple[str, str | None]:
        """The default branch's name, and its tip if the checkout has it."""
        for name in self._defaults:
            if tip := self.resolve(f"refs/remotes/origin/{name}") or self.resolve(f"refs/heads/{name}"):
                return name, tip
        return self._defaults[0], None

    @property
    def default_branch(self) -> str:
        return self._default[0]

    def branch(self) -> str:
        """The checked-out branch. A detached commit counts as the default branch if that holds it."""
        head = self.resolve("HEAD")
        if head is None:
            return self.default_branch
        if name := self._git("symbolic-ref", "--quiet", "HEAD"):
            return name.removeprefix("refs/heads/")
        tips = (self._default[1], self.resolve(f"refs/heads/{self.default_branch}"))
        held = not any(tips) or any(tip and self._git("merge-base", head, tip) == head for tip in tips)
        return self.default_branch if held else "detached"

    def merge_base(self, commit: str) -> str | None:
        tip = self._default[1]
        return self._git("merge-base", commit, tip) if tip else None

    def describe(self, name: str) -> Commit | None:
        commit = self.resolve(name)
        shape = ("--no-show-signature", "--encoding=UTF-8", "--date-order", "--format=%H%x00%P%x00%ct%x00%s")
        text = commit and self._git("log", f"--max-count={_LOG_LENGTH}", *shape, commit, "--")
        if not commit or not text:
            return None
        log = [
            LogEntry(full, parents.split(), datetime.fromtimestamp(int(seconds), UTC), subject)
            for full, parents, seconds, subject in (line.split("\0", 3) for line in text.split("\n"))
        ]
        # A shallow clone's log hides the parents; the commit itself still names them.
        header = (self._git("cat-file", "commit", commit) or "").partition("\n\n")[0].split("\n")
        parents = [line.removeprefix("parent ") for line in header if line.startswith("parent ")]
        whole = self._git("rev-parse", "--is-shallow-repository") == "false"
        count = self._git("rev-list", "--count", commit, "--") if whole else None
        return Commit(log, parents, int(count) if count else None)
