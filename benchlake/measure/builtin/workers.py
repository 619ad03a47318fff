"""The processes that each read their shard. They last for all runs, so that none is timed starting."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from benchlake.errors import BenchlakeError
from benchlake.measure.builtin.storage import fetched_bytes, fetched_since
from benchlake.measure.builtin.workload import PIPELINE, Step, train, training_pipeline
from benchlake.pipelines import auto_shard, profile
from benchlake.pipelines.tally import Tally


class Job(NamedTuple):
    paths: list[Path]
    batch_size: int
    prefetch: int
    compute_time: float


class Share(NamedTuple):
    """What one worker did in one run."""

    steps: list[Step]
    tallies: list[Tally]
    fetched: int | None


class Team:
    def __init__(self, pipes: list[Connection]) -> None:
        self._pipes = pipes

    def run(self, job: Job) -> list[Share]:
        try:
            for pipe in self._pipes:
                pipe.send(job)
            answers = [pipe.recv() for pipe in self._pipes]
        except (EOFError, ConnectionError) as error:
            raise BenchlakeError("a worker process died, perhaps for lack of memory") from error
        if errors := [answer for answer in answers if isinstance(answer, Exception)]:
            raise errors[0]
        return answers


@contextmanager
def started(workers: int) -> Iterator[Team]:
    context = multiprocessing.get_context("spawn")
    pipes, processes = [], []
    try:
        for index in range(workers):
            ours, theirs = context.Pipe()
            with theirs:
                process = context.Process(target=_serve, args=(theirs, workers, index), daemon=True)
                process.start()
            pipes.append(ours)
            processes.append(process)
        yield Team(pipes)
    finally:
        for process in processes:
            process.kill()
            process.join()


def _serve(pipe: Connection, workers: int, index: int) -> None:
    with suppress(EOFError, ConnectionError):  # the suite is gone
        while True:
            job = pipe.recv()
            try:
                pipe.send(_read_share(job, workers, index))
            except (BenchlakeError, MemoryError) as error:
                pipe.send(error)


def _read_share(job: Job, workers: int, index: int) -> Share:
    dataset = auto_shard(training_pipeline(job.paths, job.batch_size, job.prefetch), workers, index, "FILE")
    loader, before = profile(dataset, name=PIPELINE), fetched_bytes()
    steps = train(loader, job.compute_time)
    return Share(steps, loader._tallies(), fetched_since(before))
