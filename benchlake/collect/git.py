"""What a checkout knows about a commit. Without git, a checkout or the commit, the answer is None."""

import re
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import NamedTuple

from benchlake.config.model import USUAL_DEFAULT_BRANCHES
from benchlake.nights.times import CLOCK_SLACK
from benchlake.secrets import redact_result

_LOG_LENGTH = 100
_LAST_SECOND = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp())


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
    ordered_at: datetime
    """Never before an ancestor, even if a committer's clock was wrong. Future times do not count."""


class Checkout:
    def __init__(self, folder: str, default_branch: str = "") -> None:
        self._folder = folder
        self._defaults = (default_branch,) if default_branch else USUAL_DEFAULT_BRANCHES
        self._git = cache(lambda *arguments: self._run(*arguments)[0])
        self.describe = cache(self._describe)

    def _run(self, *arguments: str) -> tuple[str | None, str]:
        """Git's answer, or None if it failed; and its complaint."""
        command = ["git", "-C", self._folder, *arguments]
        try:
            done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
        except (OSError, ValueError):
            return None, ""
        answer = None if done.returncode else done.stdout.decode(errors="replace").strip("\n")
        return answer, done.stderr.decode(errors="replace")

    @cached_property
    def _exists(self) -> bool:
        return self._git("rev-parse", "--git-dir") is not None

    @cached_property
    def refusal(self) -> str:
        """Why git will not read a checkout that is there, and what to do; else empty."""
        complaint = "" if self._exists else self._run("rev-parse", "--git-dir")[1]
        if advice := re.search(r"git config .*safe\.directory.*", complaint):
            return f"{self._folder}: git refuses a checkout of another user; to trust it, run: {advice[0]}"
        return ""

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
        if self.attached_branch:
            return self.attached_branch
        tips = (self._default[1], self.resolve(f"refs/heads/{self.default_branch}"))
        held = not any(tips) or any(self.holds(tip, head) for tip in tips)
        return self.default_branch if held else "detached"

    @property
    def attached_branch(self) -> str:
        return (self._git("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")

    @cached_property
    def top(self) -> str:
        """The folder that git's paths start from."""
        return self._git("rev-parse", "--show-toplevel") or ""

    def edited(self) -> list[str]:
        """The tracked or added files that differ from `HEAD`."""
        options = (
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=no",
            "--ignore-submodules=untracked",
        )
        status = self._git("--no-optional-locks", "status", *options) or ""
        return [entry[3:] for entry in status.split("\0") if entry]

    @cached_property
    def tags(self) -> dict[str, str]:
        """The commit of each, by name."""
        lines = (self._git("show-ref", "--tags", "--dereference") or "").splitlines()
        pairs = (line.removesuffix("^{}").split(" refs/tags/") for line in lines)
        return {name: commit for commit, name in pairs}

    def holds(self, tip: str | None, commit: str) -> bool:
        """Whether `commit` is `tip` or one of its ancestors."""
        return tip is not None and self._git("merge-base", commit, tip) == commit

    def merge_base(self, commit: str) -> str | None:
        tip = self._default[1]
        return self._git("merge-base", commit, tip) if tip else None

    def _describe(self, name: str) -> Commit | None:
        commit = self.resolve(name)
        shape = ("--no-show-signature", "--encoding=UTF-8", "--date-order", "--format=%H%x00%P%x00%ct%x00%s")
        text = commit and self._git("log", f"--max-count={_LOG_LENGTH}", *shape, commit, "--")
        if not commit or not text:
            return None
        log = [
            LogEntry(full, parents.split(), _time(seconds), redact_result(subject))
            for full, parents, seconds, subject in (line.split("\0", 3) for line in text.split("\n"))
        ]
        # A shallow clone's log hides the parents; the commit itself still names them.
        header = (self._git("cat-file", "commit", commit) or "").partition("\n\n")[0].split("\n")
        parents = [line.removeprefix("parent ") for line in header if line.startswith("parent ")]
        whole = not parents or self._git("rev-parse", "--is-shallow-repository") == "false"
        everything = self._run("log", "--no-show-signature", "--format=%ct", commit, "--")[0] or ""
        times = [int(seconds or 0) for seconds in everything.split("\n")]
        now = (datetime.now(UTC) + CLOCK_SLACK).timestamp()
        latest = max((time for time in times if time <= now), default=times[0])
        return Commit(log, parents, len(times) if whole else None, _time(latest))


def _time(seconds: str | int) -> datetime:
    """Git takes dates that Python does not, and gives none for a malformed one."""
    return datetime.fromtimestamp(min(int(seconds or 0), _LAST_SECOND), UTC)
