"""The stages within a PyTorch DataLoader: the dataset, collation, and the loader itself.

Workers time their own calls, and the figures travel with each batch.
"""

import copy
import sys
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

from benchlake.pipelines.edge import Edge
from benchlake.pipelines.sizes import size_of


def is_data_loader(source: object) -> bool:
    """A subclass with its own `__iter__` or loader iterator may expect the plain batches, so it is none."""
    data = sys.modules.get("torch.utils.data")
    if data is None or not isinstance(source, data.DataLoader):
        return False
    plain = all(
        getattr(type(source), n) is getattr(data.DataLoader, n) for n in ("__iter__", "_get_iterator")
    )
    return plain and not isinstance(source.dataset, data.IterDataPipe | data.MapDataPipe)


class TimedLoader:
    """Iterates over a copy of the loader, which stays as it is."""

    def __init__(self, loader: Any) -> None:
        self._original, self._workers = loader, loader.num_workers
        self._fetch = Edge("dataset", "dataset", max(1, self._workers))
        self._collate = Edge("collate", "collate", max(1, self._workers))
        self.output = Edge("loader", "loader", background=self._workers > 0)
        self._collate.add_input(self._fetch)
        self.output.add_input(self._collate)
        self._loader = copy.copy(loader)
        dataset = _TimedDataset(loader.dataset)
        # A DataLoader refuses a new dataset by assignment.
        vars(self._loader).update(
            dataset=dataset, collate_fn=_TimedCollate(loader.collate_fn, dataset), _iterator=None
        )

    def __iter__(self) -> Iterator[Any]:
        return self.output.watch(self._batches())

    def __len__(self) -> int:
        return len(self._original)

    def _batches(self) -> Iterator[Any]:
        start = perf_counter()
        for parcel in self._loader:
            end = perf_counter()
            for seconds, size in parcel["fetches"]:
                self._fetch.record(seconds, size, seconds)
            fetching = sum(seconds for seconds, _ in parcel["fetches"])
            self._collate.record(
                fetching + parcel["collating"], size_of(parcel["batch"]), parcel["collating"]
            )
            # `perf_counter` is one clock for all processes of a machine.
            inputs_done = parcel["ready"] if self._workers else start + fetching + parcel["extra"]
            self.output.add_work(max(0.0, end - max(start, inputs_done)))
            yield parcel["batch"]
            start = perf_counter()


class _TimedDataset:
    """Stands in for the dataset, also for a `worker_init_fn` that sets its attributes."""

    def __init__(self, dataset: Any) -> None:
        vars(self).update(_timed=dataset, _fetches=[], _sizing=[])

    def __getattr__(self, name: str) -> Any:
        if "_timed" not in vars(self) or name in ("__getstate__", "__setstate__"):  # while it is unpickled
            raise AttributeError(name)
        found = getattr(self._timed, name)
        return self._get_many if name == "__getitems__" and found else found

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._timed, name, value)

    def __len__(self) -> int:
        return len(self._timed)

    def __getitem__(self, index: Any) -> Any:
        start = perf_counter()
        return self._note(self._timed[index], start)

    def __iter__(self) -> Iterator[Any]:
        start = perf_counter()
        for sample in self._timed:
            yield self._note(sample, start)
            start = perf_counter()

    def _get_many(self, indices: list[Any]) -> Any:
        start = perf_counter()
        samples = self._note(self._timed.__getitems__(indices), start)
        (seconds, size), count = self._fetches.pop(), max(1, len(indices))
        self._fetches.extend((seconds / count, (size + number) // count) for number in range(count))
        return samples

    def _note(self, sample: Any, start: float) -> Any:
        end = perf_counter()
        self._fetches.append((end - start, size_of(sample)))
        self._sizing.append(perf_counter() - end)
        return sample


class _TimedCollate:
    def __init__(self, collate: Callable[[Any], Any], dataset: _TimedDataset) -> None:
        self._collate, self._dataset = collate, dataset

    def __call__(self, samples: Any) -> dict[str, Any]:
        start = perf_counter()
        batch = self._collate(samples)
        ready = perf_counter()
        fetches, sizing = self._dataset._fetches[:], sum(self._dataset._sizing)
        self._dataset._fetches.clear()
        self._dataset._sizing.clear()
        times = {"collating": ready - start, "extra": ready - start + sizing, "ready": ready}
        return {"batch": batch, "fetches": fetches, **times}
