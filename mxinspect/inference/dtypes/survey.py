"""What is known of a graph before any dtype is solved for."""

from collections.abc import Mapping
from typing import NamedTuple

from mxinspect import ops
from mxinspect.inference.inputs.roles import variable_roles
from mxinspect.model import Graph, Model, NodeId
from mxinspect.model.dtypes import FLAGS
from mxinspect.model.graph import VARIABLE
from mxinspect.ops import Signature


class Survey(NamedTuple):
    model: Model
    graph: Graph
    signatures: Mapping[NodeId, Signature]
    unknown: Mapping[NodeId, None]  # the operators that have no signature, in order
    roles: Mapping[int, str]

    def names_only_float32(self) -> bool:
        """Then every tensor is float32 and nothing can disagree, as in most checkpoints that are sound."""
        declared = {node.declared_dtype for _, node in self.graph.walk() if "__dtype__" in node.attrs}
        saved = {array.dtype for array in self.model.arrays or ()}
        given = {spec.dtype for spec in self.model.inputs.values()}
        # Equal nodes share one signature object.
        distinct = {id(signature): signature for signature in self.signatures.values()}
        return (
            not self.unknown
            and declared | saved | given <= {"float32", None}
            and all(map(_proposes_only_float32, distinct.values()))
        )


def survey(model: Model, graph: Graph) -> Survey:
    operators = {node_id: ops.signature_of(node) for node_id, node in graph.walk() if node.op != VARIABLE}
    unknown = {node_id: None for node_id, signature in operators.items() if not signature}
    signatures = {node_id: signature for node_id, signature in operators.items() if signature}
    return Survey(model, graph, signatures, unknown, variable_roles(model, graph, signatures))


def _proposes_only_float32(signature: Signature) -> bool:
    named = {port.type for port in (*signature.inputs, *signature.outputs) if port.type in FLAGS}
    preferred = {signature.default, *(signature.accepts or ())[:1]}
    return not signature.promotion and named | preferred <= {"float32", None}
