"""A checkpoint as PyTorch source that stands alone: `model.py`, and its weights in `model.safetensors`.

`lowering` makes statements of the nodes by the rules in `operators`, `blocks` groups those into modules, and
`classes` writes those. What no rule covers is the engine's own function, which `copying` carries over.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mxinspect.backends.binding import unsupported_nodes
from mxinspect.export.torch_source import engine

if TYPE_CHECKING:
    from mxinspect.export.draft import Draft
    from mxinspect.model import Graph, Model, NodeId
    from mxinspect.progress import Progress


def unsupported(graph: Graph) -> dict[NodeId, str]:
    """Just what the PyTorch engine cannot run."""
    lacking = unsupported_nodes(graph, engine.operators().bind)
    return {node: f"there is no PyTorch code for {what}" for node, what in lacking.items()}


def draft(model: Model, target: str, opset: int | None = None, progress: Progress | None = None) -> Draft:
    from mxinspect.export.torch_source.folder import draft_folder

    return draft_folder(model, target, progress)
