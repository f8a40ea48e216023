"""Runs the named operators on MXNet's CPU kernels, in float32 and float16. A program, since some abort."""

import contextlib
import json
import multiprocessing
import os
import sys

import numpy as np

from mxinspect import formats, ops
from mxinspect.gluon.framework import import_mxnet
from mxinspect.inference.shapes.infer import in_numpy_mode
from mxinspect.model import Edge, GraphBuilder, Node
from mxinspect.model.dtypes import FLAGS, FLOATS
from tests.support.shape_oracle import stock_shapes
from tests.support.shape_samples import samples

RUNS, FAILS, UNTRIED = "runs", "fails", "no sample runs in float32"

# Where the samples of shapes will not do for a kernel: attributes, and the shape of each input.
_OWN_SAMPLES = {
    "_contrib_ROIAlign": ({"pooled_size": (1, 1), "spatial_scale": 1}, [(2, 1, 4, 4), (1, 5)]),
    "_contrib_Proposal": ({"rpn_post_nms_top_n": 4}, [(1, 24, 5, 6), (1, 48, 5, 6), (1, 3)]),
    "_image_adjust_lighting": ({"alpha": (1, 1, 1)}, [(3, 5, 3)]),
    # Of vectors it does run in float16. The table has one entry, which must be safe for every form.
    "_npi_norm": ({}, [(2, 3, 4)]),
    "_npi_tensorsolve": ({}, [(3, 3), (3,)]),
}


def one_node(op, attrs, inputs):
    builder = GraphBuilder()
    reads = tuple(builder.variable(f"x{position}") for position in range(inputs))
    index = builder.append(Node(op, "node", {key: str(x) for key, x in attrs.items()}, reads)).node
    return builder.finish(
        [Edge(index, n) for n in range(len(ops.signature_of(builder.nodes[index]).outputs))]
    )


def run(mx, graph, values, dtype):
    """The last output, with `dtype` wherever the node can take it. `values` are by name."""
    node = graph.nodes[graph.heads[0].node]
    signature, first = ops.signature_of(node), ops.signature_of(node).outputs[0]
    if signature.dtype_attr and first.type in (*FLOATS, "T") and not first.is_index:
        is_flag = ops.describe(node.op).attributes[signature.dtype_attr].kind == "dtype_flag"
        typed = node.with_attrs(**{signature.dtype_attr: str(FLAGS[dtype]) if is_flag else dtype})
        graph = graph._replace(nodes=tuple(typed if each is node else each for each in graph.nodes))
    with mx.np_shape(in_numpy_mode(graph, [x.shape for x in values.values()])):
        symbol, arrays = mx.sym.load_json(formats.graph_json(graph)), {}
        for edge, port in zip(node.inputs, signature.inputs, strict=True):
            name, given = graph.nodes[edge.node].name, port.type if port.type in FLAGS else dtype
            if port.type == ops.STATISTIC or (port.type == ops.ANY and port.is_index):
                given = "int32" if node.op == "_npi_bincount" else "float32"
            arrays[name] = mx.nd.array(
                np.zeros_like(values[name]) if port.is_index else values[name], dtype=given
            )
        if node.op in _SIZED_BY_VALUES:
            outputs = mx.nd.CachedOp(symbol)(*(arrays[name] for name in symbol.list_inputs()))
            outputs = outputs if isinstance(outputs, list) else [outputs]
        else:
            states = {name: arrays.pop(name) for name in symbol.list_auxiliary_states()}
            outputs = symbol.bind(mx.cpu(), arrays, aux_states=states, grad_req="null").forward()
        return [output.asnumpy() for output in outputs][-1].astype("float64")


_SIZED_BY_VALUES = ("_contrib_boolean_mask", "_npi_unique", "_npx_nonzero", "_npi_bincount")


def samples_with_shapes(mx, op):
    if op in _OWN_SAMPLES:
        attrs, shapes = _OWN_SAMPLES[op]
        yield one_node(op, attrs, len(shapes)), {f"x{n}": shape for n, shape in enumerate(shapes)}
    for graph, given in samples(mx, op):
        alike = {graph.nodes[index].name: next(iter(given.values()), (1,)) for index in graph.variables()}
        yield graph, (stock_shapes(mx, graph, given) or [alike | given])[0]


def values_of_shape(shape):
    """Positive, and with an inverse where they are square."""
    values = np.random.RandomState(0).randint(1, 4, shape) / 64
    return np.asarray(values + np.eye(shape[-1]) / 2 if shape[-2:-1] == shape[-1:] != () else values)


def _try(mx, op, say):
    """What it has said last stands, should the process end there."""
    say(op, UNTRIED, None)
    for graph, shapes in samples_with_shapes(mx, op):
        values = {name: values_of_shape(shape) for name, shape in shapes.items()}
        try:
            run(mx, graph, values, "float32")
        except (mx.MXNetError, ValueError):
            continue
        node = graph.nodes[graph.heads[0].node]
        say(op, FAILS, [node.attrs, len(node.inputs)])
        run(mx, graph, values, "float16")
        say(op, RUNS, [node.attrs, len(node.inputs)])
        return


def sweep(mx, names):
    """For each operator the verdict, and the attributes and number of inputs of the node that was tried."""
    found = {}

    def child(pipe, waiting):
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        for op in waiting:
            with contextlib.suppress(mx.MXNetError):
                _try(mx, op, lambda op, *verdict: pipe.send((op, verdict)))

    while waiting := [op for op in names if op not in found]:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=child, args=(theirs, waiting))
        process.start()
        theirs.close()
        with contextlib.suppress(EOFError):
            while True:
                found.update([ours.recv()])
        process.join()
    return found


if __name__ == "__main__":
    os.environ.update(MXNET_ENGINE_TYPE="NaiveEngine", MXNET_SUBGRAPH_BACKEND="NONE", OMP_NUM_THREADS="1")
    print(json.dumps(sweep(import_mxnet(), sys.argv[1:])))
