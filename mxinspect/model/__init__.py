"""Immutable, picklable data: graphs, arrays, and the two together. Nothing here knows a file format."""

from mxinspect.model.arrays import Array, Source, Sparse
from mxinspect.model.graph import Edge, Graph, GraphBuilder, Node, NodeId, PlacedNode, Tensor
from mxinspect.model.model import InputSpec, Model

__all__ = [
    "Array",
    "Edge",
    "Graph",
    "GraphBuilder",
    "InputSpec",
    "Model",
    "Node",
    "NodeId",
    "PlacedNode",
    "Source",
    "Sparse",
    "Tensor",
]
