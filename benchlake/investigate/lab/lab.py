"""Builds commits in worktrees of their own, and runs the benchmark there."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchlake.config import Config
from benchlake.config.sources import Source
from benchlake.history.capacities import with_capacities
from benchlake.investigate.lab import python
from benchlake.investigate.lab.git import Repository
from benchlake.investigate.lab.paths import Relocation, copy_missing, is_native, sources_among
from benchlake.investigate.lab.pins import Packages, Pins, is_same_version
from benchlake.investigate.search.rounds import Fault, Observed, Revision, Say, Unusable
from benchlake.measure import process
from benchlake.measure.exclusive import heavy_work
from benchlake.measure.executions import WALL_TIME, Execution, NoResult, SourceCommand, filter_arguments
from benchlake.measure.interleave import observation_of
from benchlake.measure.interpreter import python_of
from benchlake.secrets import expand

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH")
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".cuh", ".pyx", ".pxd", ".rs", ".f90")
_MOST_LENT_BYTES = 2**31


class Lab:
    def __init__(
        self,
        repository: Repository,
        source: Source,
        config: Config,
        folder: Path,
        ends: Sequence[str],
        say: Say,
    ) -> None:
        """`ends` are the oldest and the newest commit that matter."""
        self.repository, self.source, self.config, self.folder = repository, source, config, folder
        self.only: list[str] = []
        """The benchmarks that matter, for a source that has a filter."""
        self.kept_files = 0
        """Of so many executions of each revision, the result stays in the folder."""
        self.notes: list[str] = []
        self._cwd = Path(config.resolve(expand(source.cwd))).resolve()
        inside = Relocation(repository.top, Path()).folder(self._cwd)
        self.pins = Pins(repository, ends[0], ends[-1], f"{inside}/".removeprefix("./"))
        self._ends, self._say = ends, say
        self._overlays: dict[Revision, list[Path]] = {}
        self._uninstalled: list[str] = []
        self._executions: Counter[Revision] = Counter()
        self._is_whole, self._room = False, shutil.disk_usage(folder).free

    def tree(self, commit: str) -> Path:
        return self.folder / "trees" / commit[:16]  # equally long, since a path's length can change timings

    def prepare(self, revision: Revision) -> None:
        """Check out, build and install, unless that was finished before. Raises `Unusable`."""
        tree = self.tree(revision.commit)
        if not tree.with_suffix(".built").exists():
            with heavy_work():
                self._build(revision)
        tree.with_suffix(".built").touch()
        if revision not in self._overlays:
            with heavy_work():
                self._overlays[revision] = self._install(revision)

    def observe(self, revision: Revision) -> Observed:
        self.prepare(revision)
        try:
            if not self._executions or (revision.commit == self._ends[-1] and not self._executions[revision]):
                self._try_out(revision)
            elif not self._executions[revision]:
                self._warm_up(revision, self.source.warmup)
            done = self._execute(revision)
        except NoResult as error:
            log = error.log.replace(self._log(revision, "benchmark"))
            raise Unusable(Fault(revision, "benchmark", f"the benchmark {error.reason}", str(log))) from error
        self._executions[revision] += 1
        if not (is_kept := self._executions[revision] <= self.kept_files):
            done.discard()
        outputs = [output for result in done.results for output in result.outputs]
        problems = [problem for result in done.results for problem in result.problems]
        values = observation_of(with_capacities(done.results, self.config), self.config)
        return Observed(values, outputs, problems, done.output if is_kept else None)

    def benchmark(self, revision: Revision) -> SourceCommand:
        source, tree = self.source, self.tree(revision.commit)
        move = Relocation(self.repository.top, tree)
        variables = {
            name: os.environ[name].replace("${", "$${") for name in _SEARCH_PATHS if name in os.environ
        }
        variables = {name: move.text(value) for name, value in (variables | source.env).items()}
        imports = [python.HOOK, *self._overlays.get(revision, []), variables.get("PYTHONPATH")]
        variables |= {
            "PATH": variables.get("PATH", os.defpath),
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, imports))),
            # Bytecode goes here, so that nothing is added to the user's environment.
            "PYTHONPYCACHEPREFIX": str(self.folder.parent.parent / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
            "UV_PROJECT_ENVIRONMENT": ".venv",
            "BENCHLAKE_HOOK_CHECKOUT": str(self.repository.top),
            "BENCHLAKE_HOOK_TREE": str(tree),
            "BENCHLAKE_HOOK_REPORTS": str(self.folder / "reports"),
            "BENCHLAKE_HOOK_BUILT": str(
                next(tree.glob(f"{python.BUILD_ENVIRONMENT}/lib/*/site-packages"), "")
            ),
        }
        words = [move.word(word, self._cwd) for word in source.command]
        words += filter_arguments(source.filter, self.only) if source.filter else []
        source = source.model_copy(update={"env": variables, "output": move.text(source.output)})
        return SourceCommand(source, self.config, words, move.folder(self._cwd), tree)

    def command(self, revision: Revision) -> process.Command:
        benchmark = self.benchmark(revision)
        return benchmark.command(benchmark.arguments, self.config.bisect.build_timeout)

    def packages(self, revision: Revision) -> Packages:
        self.prepare(revision)
        return python.installed(self.command(revision))

    def local_packages(self, revision: Revision) -> set[str]:
        return python.from_sources(interpreter) if (interpreter := self._python(revision)) else set()

    def doubts(self) -> list[str]:
        """Why it is not shown that each commit ran its own code. Equal figures then prove nothing."""
        newest, doubts = Revision(self._ends[-1]), list(self._uninstalled)
        self.prepare(newest)
        command, tree = self.command(newest), str(self.tree(newest.commit))
        reports, interpreter = set(os.listdir(self.folder / "reports")), self._python(newest)
        if interpreter and "started" not in reports and self.local_packages(newest):
            doubts.append("its Python ignores PYTHONPATH, and so imports the project as it is installed")
        changed = self.repository.changed_files(self._ends[0], self._ends[-1])
        if "compiled" in reports and any(path.endswith(_COMPILED) for path in changed):
            doubts.append(
                "it imports a compiled module that was not built in the worktree; give a build command"
            )
        paths = [os.path.normpath(command.folder / word) for word in command.arguments]
        is_tied = "own" in reports or any(path.startswith(tree) and os.path.isfile(path) for path in paths)
        program = shutil.which(command.arguments[0], path=command.variables["PATH"]) or paths[0]
        is_foreign = not program.startswith(tree) and is_native(Path(program)) and "/" in command.arguments[0]
        if not is_tied and not interpreter and is_foreign and not program.startswith(("/bin/", "/usr/bin/")):
            doubts.append(f"it runs {command.arguments[0]}, which lies outside the repository")
        return [f"The commits may all have run the same code: {doubt}." for doubt in doubts]

    def _build(self, revision: Revision) -> None:
        tree, settings = self.tree(revision.commit), self.config.bisect
        self._make_room()
        remove_folder(tree)
        self.repository.check_out(tree, revision.commit)
        move = Relocation(self.repository.top, tree)
        move.lend_scripts(self.source.command, self._cwd)
        move.lend_scripts(settings.build, self.repository.top)
        if settings.build:
            self._say(f"building {revision.commit[:10]}")
            words = [move.text(word) for word in settings.build]
            build = replace(self.benchmark(revision).command(words, settings.build_timeout), folder=tree)
            interpreter = self._python(revision)
            is_plain = interpreter and len(interpreter.arguments) == 1
            usual = shutil.which("python3", path=build.variables["PATH"]) or sys.executable
            build = python.with_own_environment(
                build, interpreter.arguments[0] if interpreter and is_plain else usual
            )
            ending = process.run(build, log := self._log(revision, "build"))
            if ending.kind != "ok":
                raise Unusable(Fault(revision, "build", f"the build {ending.explanation}", str(log)))
            log.unlink()
        self._lend(tree)

    def _install(self, revision: Revision) -> list[Path]:
        """The folders of the packages that differ from those of the user's environment."""
        pinned, given = self.pins.at(revision.commit), dict(revision.packages)
        if not (pinned or given) or not (interpreter := self._python(revision)):
            return []
        present, folders = python.installed(self.command(revision)), []
        usable = present.keys() - python.from_sources(interpreter) if pinned else set()
        wanted = {name: version for name, version in pinned.items() if name in usable} | given
        wanted = {
            name: one for name, one in wanted.items() if not is_same_version(one, present.get(name, ""))
        }
        for name, version in wanted.items():
            try:
                folders.append(python.shelve(self.folder / "packages", name, version, present, interpreter))
            except python.NotInstalled as error:
                if name in given:
                    raise Unusable(Fault(revision, "build", str(error))) from error
                self._uninstalled += [str(error)] * (str(error) not in self._uninstalled)
        # A version that was asked for goes before one that another package needs.
        return [own for own, *_ in folders] + [needed for _, *others in folders for needed in others]

    def _python(self, revision: Revision) -> process.Command | None:
        command = self.command(revision)
        return replace(command, arguments=words) if (words := python_of(command)) else None

    def _execute(self, revision: Revision) -> Execution:
        """One failure may be an accident, and two in a row are the revision's."""
        try:
            return self.benchmark(revision).execute(self.folder / "results")
        except NoResult as error:
            if error.kind == "timeout":
                raise
            return self.benchmark(revision).execute(self.folder / "results")

    def _try_out(self, revision: Revision) -> None:
        """An execution that fills caches and shows what the command needs, and is not counted."""
        try:
            done = self._filtered(revision) or self._execute(revision)
        except NoResult:
            if not self._borrow_untracked():
                raise
            done = self._execute(revision)
        done.discard()
        self._is_whole = any(
            series.metric == WALL_TIME for series in observation_of(done.results, self.config)
        )
        self._warm_up(revision, self.source.warmup - 1)

    def _filtered(self, revision: Revision) -> Execution | None:
        """A filter that selects nothing is dropped, which only costs time."""
        if not (self.only and self.source.filter):
            return None
        with suppress(NoResult):
            done = self._execute(revision)
            if any(series.benchmark in self.only for series in observation_of(done.results, self.config)):
                return done
        self.notes.append(f"The source's filter did not select {self.only[0]}, so every benchmark ran.")
        self.only = []
        return None

    def _warm_up(self, revision: Revision, executions: int) -> None:
        """A command that is timed as a whole must not spend its first execution on compiling."""
        if self._is_whole and (interpreter := self._python(revision)):
            compiling = ["-m", "compileall", "-qq", "-x", "site-packages", str(self.tree(revision.commit))]
            process.run(replace(interpreter, arguments=[*interpreter.arguments, *compiling]))
        for _ in range(executions):
            self._execute(revision).discard()

    def _borrow_untracked(self) -> bool:
        """The benchmark may need files that git ignores. They are copied, since it may write to them."""
        top, copies = self.repository.top, self.folder / "untracked"
        names = (
            [] if copies.exists() else list(sources_among(top, self.repository.untracked(with_ignored=True)))
        )
        if not names or sum((top / name).stat().st_size for name in names) > _MOST_LENT_BYTES:
            return False
        copy_missing(names, top, self.folder / "copying")
        (self.folder / "copying").rename(copies)
        for mark in self.folder.glob("trees/*.built"):
            self._lend(mark.with_suffix(""))
        return True

    def _lend(self, tree: Path) -> None:
        copies = self.folder / "untracked"
        names = [str(path.relative_to(copies)) for path in copies.rglob("*") if path.is_file()]
        copy_missing(names, copies, tree, link=True)

    def _make_room(self) -> None:
        """Worktrees stay, since building again is dear, until they take half of the disk's free space."""
        marks = sorted(self.folder.glob("trees/*.built"), key=lambda mark: mark.stat().st_mtime)
        while len(marks) > 2 and shutil.disk_usage(self.folder).free < self._room / 2:
            marks[0].unlink()
            remove_folder(marks.pop(0).with_suffix(""))

    def _log(self, revision: Revision, kind: str) -> Path:
        (self.folder / "logs").mkdir(exist_ok=True)
        return self.folder / "logs" / f"{revision.commit[:16]}-{kind}.txt"


def remove_folder(folder: Path) -> None:
    for root, _, _ in os.walk(folder):
        if not os.access(root, os.W_OK):  # build caches are often read-only
            os.chmod(root, 0o700)
    shutil.rmtree(folder, ignore_errors=True)
