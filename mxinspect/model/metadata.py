"""What the files beside a checkpoint say of it, as SageMaker, Model Server and GluonTS write them."""

from collections.abc import Mapping
from typing import NamedTuple


class StatedShape(NamedTuple):
    """An example of an input's shape. It may be out of date, so it is tried and not trusted."""

    sizes: tuple[int | None, ...]  # None is a free size
    file: str  # the bare name


class GluonTSFolder(NamedTuple):
    """Where a GluonTS predictor saved its arrays, with the name of a class in place of a graph."""

    path: str
    network: str  # the class, which is never imported; empty if its file is damaged
    is_packed: bool = False

    @property
    def description(self) -> str:
        network = f" ({self.network.rpartition('.')[2]})" if self.network else ""
        return f"This is a GluonTS predictor{network}, which `serialize()` saved without a graph"

    @property
    def advice(self) -> str:
        lines = (
            "from pathlib import Path",
            "from gluonts.model.predictor import Predictor",
            f"predictor = Predictor.deserialize(Path({'unpacked' if self.is_packed else self.path!r}))",
            "Path('with-graph').mkdir()",
            "predictor.as_symbol_block_predictor(dataset=dataset).serialize(Path('with-graph'))",
        )
        first = "Put its files in a folder called unpacked. " if self.is_packed else ""
        return (
            f"{first}To write the graph, run this with any `dataset` that it can forecast, and then open "
            f"with-graph: `{'; '.join(lines)}`"
        )


class Metadata(NamedTuple):
    shapes: Mapping[str, StatedShape] = {}  # by input
    class_names: tuple[str, ...] = ()
    gluonts: GluonTSFolder | None = None
    unusable: tuple[tuple[str, str], ...] = ()  # each such file, and why
