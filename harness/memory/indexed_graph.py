"""The graph, from the index. Only when it is not there is the code that builds it loaded."""

from harness.memory.graph import Graph
from harness.memory.recall import Memory
from harness.state.index import LazyTable


def read_graph(memory: Memory) -> Graph:
    def build() -> Graph:
        from harness.memory.graph_builder import GraphBuilder

        return LazyTable(GraphBuilder(memory).build())

    return memory.remember("graph", build)
