"""The stages within a `tf.data.Dataset`: TensorFlow runs a rewritten copy, and reports its histograms.

It gives only the wait on each edge, so a stage's own time is what its wait exceeds its inputs' by. For a
parallel stage that is the delay which its threads could not hide.
"""

import re
import sys
import uuid
import warnings
from collections.abc import Iterator
from typing import Any

from benchlake.pipelines.edge import Edge
from benchlake.pipelines.graphdef import LATENCY_OP, TAG_PREFIX, add_latency_to_graphdef, string_constant
from benchlake.pipelines.histogram import WaitHistogram
from benchlake.pipelines.stage import numbered
from benchlake.plumbing.tfproto import Message, canonical, parse

_BYTES_PREFIX = b"record_bytes::"
_CHANGING_STATE = re.compile(rb"VarHandleOp|.*Mutable.*Table.*")
_MICROSECOND = 1e-6


def timed_tf_dataset(source: Any) -> "TimedDataset | None":
    """None for anything else, and with a warning for a dataset that a copy cannot stand in for."""
    tf = sys.modules.get("tensorflow")
    if tf is None or not isinstance(source, tf.data.Dataset):
        return None
    try:
        graph = tf.raw_ops.DatasetToGraphV2(
            input_dataset=tf.data.experimental.to_variant(source), external_state_policy=1
        ).numpy()
        if not any(_CHANGING_STATE.fullmatch(node.op) for node in parse("Graph", graph).node):
            return TimedDataset(tf, source, graph)
        reason = "it uses a variable or a mutable table"
    except (tf.errors.OpError, AttributeError) as error:
        reason = str(error)
    warnings.warn(f"the tf.data dataset is profiled as one stage: {reason}", stacklevel=5)
    return None


class TimedDataset:
    def __init__(self, tf: Any, dataset: Any, serialized: bytes) -> None:
        self._tf = tf
        graph = parse("Graph", add_latency_to_graphdef(serialized).graph)
        self._edges = _edges(graph)
        self.output = Edge("iterator", "iterator")
        self.output.add_input(next(reversed(self._edges.values())))
        self.output.refresh = self._refresh
        self._aggregator = tf.raw_ops.StatsAggregatorHandle(shared_name=uuid.uuid4().hex)
        variant = tf.raw_ops.SetStatsAggregatorDataset(
            input_dataset=tf.raw_ops.DatasetFromGraph(graph_def=canonical(_with_bytes(graph))),
            stats_aggregator=self._aggregator,
            tag="",
            counter_prefix="",
            **dataset._flat_structure,
        )
        copy = tf.data.experimental.from_variant(variant, dataset.element_spec)
        self._copy = copy.with_options(dataset.options())

    def __iter__(self) -> Iterator[Any]:
        return self.output.watch(iter(self._copy))

    def _refresh(self) -> None:
        summary = self._tf.raw_ops.StatsAggregatorSummary(iterator=self._aggregator).numpy()
        found = {v.tag.encode(): v.histo for v in self._tf.compat.v1.Summary.FromString(summary).value}
        for node, edge in self._edges.items():
            if (waits := found.get(TAG_PREFIX + node)) and (sizes := found.get(_BYTES_PREFIX + node)):
                histogram = _histogram(waits)
                # Now and then TensorFlow times one call more than there were elements.
                histogram.count = min(histogram.count, int(sizes.num))
                edge.report(histogram, waits.sum * _MICROSECOND, int(sizes.sum))


def _edges(graph: Message) -> dict[bytes, Edge]:
    """An edge for each dataset node that leads to the output, which comes last.

    A node with several consumers is drawn under the first. Function bodies count towards their stage.
    """
    nodes = {node.name: node for node in graph.node}
    edges: dict[bytes, Edge] = {}
    taken: list[str] = []

    def feeding(node: Message) -> list[bytes]:
        sources = [nodes.get(name.partition(b":")[0]) for name in node.input]
        return [source.input[0] for source in sources if source and source.op == LATENCY_OP]

    def visit(name: bytes) -> Edge:
        inputs = [visit(source) for source in feeding(nodes[name]) if source not in edges]
        kind = _kind(nodes[name].op.decode())
        edges[name] = Edge(numbered(kind, taken), kind)
        for source in inputs:
            edges[name].add_input(source)
        return edges[name]

    for name in feeding(next(node for node in graph.node if node.op == b"_Retval")):
        visit(name)
    return edges


def _kind(op: str) -> str:
    """`ParallelMapDatasetV2` is `parallel_map`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", re.sub(r"Dataset(V\d+)?$", "", op)).lower()


def _with_bytes(graph: Message) -> Message:
    """Puts a node that counts bytes before each latency node."""
    for latency in [node for node in graph.node if node.op == LATENCY_OP]:
        tag = graph.node.add(name=latency.name + b"/bytes_tag", op=b"Const")
        for key, value in string_constant(_BYTES_PREFIX + latency.input[0]).items():
            tag.attr.add(key=key, value=value)
        counter = graph.node.add(name=latency.name + b"/bytes", op=b"BytesProducedStatsDataset")
        counter.input.extend([latency.input[0], tag.name])
        counter.attr.extend(latency.attr)
        latency.input[0] = counter.name
    return graph


def _histogram(reported: Any) -> WaitHistogram:
    """TensorFlow's buckets are 10% wide, and it gives their upper limits."""
    histogram = WaitHistogram()
    for limit, count in zip(reported.bucket_limit, reported.bucket, strict=True):
        if count:
            histogram.add_equal(min(limit / 1.05, reported.max) * _MICROSECOND, int(count))
    histogram.add_equal(reported.max * _MICROSECOND, 0)
    return histogram
