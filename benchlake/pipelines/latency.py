"""The rewrite that puts a latency node on every edge."""

from dataclasses import dataclass, replace
from typing import Any

from benchlake.pipelines.edge import Edge
from benchlake.pipelines.stage import Chain, Context, Cursor, Stage, numbered, open_chain
from benchlake.pipelines.threads import ParallelMap


@dataclass(frozen=True)
class Latency(Stage):
    """Measures the stage before it. Its name is its tag."""

    op = "latency"

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        tag, stage = context.scope + self.name, inputs[-1]
        edge = context.edges.get(tag)
        if edge is None:  # else a later epoch, or another dataset of the same interleave
            parallel = stage.parallel if isinstance(stage, ParallelMap) else 1
            edge = context.edges.setdefault(tag, Edge(tag, stage.op, parallel))
        if context.edge:
            context.edge.add_input(edge)
        source = open_chain(inputs, replace(context, edge=edge), saved)
        return Cursor(edge.watch(source.elements), source.save, source)


def without_latency(chain: Chain) -> Chain:
    return tuple(stage for stage in chain if not isinstance(stage, Latency))


def with_latency(chain: Chain) -> Chain:
    taken: list[str] = []
    pairs = ((stage, Latency(name=numbered(stage.label, taken))) for stage in without_latency(chain))
    return tuple(node for pair in pairs for node in pair)
