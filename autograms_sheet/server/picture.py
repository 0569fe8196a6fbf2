"""The studio's picture of a graph, drawn when it is first asked for."""

import asyncio

from autograms_sheet.graph.model import Graph
from autograms_sheet.store.receipts import digest


class Picture:
    """`version` is alike on all the servers that run the same sheet, between which a studio may be passed."""

    def __init__(self, graph: Graph) -> None:
        rows = [
            (node.id, node.row, dict(node.cells), [(b.target.written, b.condition) for b in node.branches])
            for node in graph.nodes.values()
        ]
        self.graph, self.version = graph, digest(graph.title, graph.start, rows)
        self._svg: asyncio.Future[str] | None = None

    async def svg(self) -> str:
        from autograms_sheet.draw import render_svg

        self._svg = self._svg or asyncio.ensure_future(asyncio.to_thread(render_svg, self.graph))
        return await asyncio.shield(self._svg)
