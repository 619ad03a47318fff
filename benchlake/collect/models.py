"""A `models` source as one run, whose rows are the fingerprints of its models."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from benchlake.collect.plan import Plan, reason_of
from benchlake.collect.stage import Staged, Stager
from benchlake.config import Config
from benchlake.config.sources import Source
from benchlake.errors import InputError
from benchlake.lake import Store
from benchlake.lake.runs import read_runs
from benchlake.models.discovery import UNREAD, search
from benchlake.models.files import printable
from benchlake.models.rows import caveat, read_model
from benchlake.models.upgrade import WHOLE
from benchlake.nights.collection import Failure
from benchlake.plumbing.ids import digest
from benchlake.results import Problem, Result, SampleBuilder, columns_of
from benchlake.secrets import redact
from benchlake.tables.models import FINGERPRINTS, FORMAT, Fingerprint
from benchlake.tables.runs import Track


def stage_models(store: Store, plan: Plan, source: Source) -> Staged:
    """One run for all the models that can be read, and a failure for each of the others."""
    given = plan.labels_for(source)
    rows, failures, passed_over = _fingerprint_all(source, plan.config)
    stager = Stager(store, plan)
    stager.staged.failures += failures
    if rows:
        labels = {**plan.around.labels, **given}
        result = _result(rows, not failures, source, Track(*(labels[name] for name in Track._fields)), store)
        result.problems += [Problem("skipped", name, UNREAD) for name in passed_over]
        result.info["night_id"] = plan.night_id
        stager.add_result(result, source.title, given)
    return stager.staged


def sources_for(paths: Sequence[str], config: Config) -> list[Source]:
    """The configured sources that hold models at `paths`, whose histories go on; and one for the others."""
    configured = [(source, _models_at(map(config.resolve, source.models))) for source in config.sources]
    covered = {model for _, models in configured for model in models}
    typed = {path: _models_at([path]) for path in paths}
    wanted = {model for models in typed.values() for model in models}
    others = [path for path, models in typed.items() if not models or models - covered]
    sources = [source for source, models in configured if models & wanted]
    return [*sources, Source(models=others)] if others else sources


def _models_at(patterns: Iterable[str]) -> set[str]:
    models: set[str] = set()
    for pattern in patterns:
        with suppress(InputError, OSError):  # reported when it is read
            models.update(map(os.path.realpath, search(pattern).models))
    return models


def _result(rows: list[Fingerprint], complete: bool, source: Source, track: Track, store: Store) -> Result:
    state = digest(rows, complete)
    earlier = [r for r in read_runs(store) if (r.format, r.source, r.track) == (FORMAT, source.title, track)]
    # Labels enter a run's id. Naming the run that this state follows makes a return to an earlier state
    # a new run, while a rerun with nothing new stays a duplicate.
    follows = ""
    if latest := max(earlier, key=lambda run: run.collected_at, default=None):
        follows = latest.info["follows"] if latest.info["files_hash"] == state else latest.run_id
    columns = columns_of(rows)
    del columns["run_id"]
    return Result(
        FORMAT,
        SampleBuilder().build(),
        labels={**track._asdict(), "source": source.title, "follows": follows},
        info={
            **WHOLE,
            "follows": follows,
            "files_hash": state,
            "models_hash": digest([(row["path"], row["model_hash"]) for row in rows]),
            "complete": "yes" if complete else "no",
        },
        problems=[Problem("warning", row["path"], text) for row in rows if (text := caveat(row))],
        tables={FINGERPRINTS.name: columns},
    )


def _fingerprint_all(source: Source, config: Config) -> tuple[list[Fingerprint], list[Failure], list[str]]:
    paths: set[str] = set()
    rows: list[Fingerprint] = []
    failures, passed_over = [], []
    for pattern in source.models:
        location = config.resolve(pattern)
        try:
            found = search(location)
            paths.update(found.models)
            passed_over += [_steady_name(path, config) for path in found.passed_over]
        except (InputError, OSError) as error:
            failures.append(Failure(redact(pattern), "missing", printable(reason_of(error, location))))
    for path in sorted(paths):
        name = _steady_name(path, config)
        try:
            # Only changed files are read, so checking their checksums as well costs little.
            rows.append({**read_model(path, verify=True, cache=True), "path": name})
        except InputError as error:
            reason = reason_of(error, path).replace(f"{path}{os.sep}", "")
            failures.append(Failure(name, "unreadable", printable(reason)))
    return rows, failures, passed_over


def _steady_name(path: str, config: Config) -> str:
    """Relative to the config's folder where it lies inside, since a CI checkout moves from night to night."""
    folder, model = config.resolve("."), Path(path)
    return printable((model.relative_to(folder) if model.is_relative_to(folder) else model).as_posix())
