"""Ways to damage an ONNX graph in place, as a wrong translation or a careless edit would."""

import numpy as np
from onnx import helper, numpy_helper


def change_array(name, change):
    def damage(graph):
        (array,) = (each for each in graph.initializer if each.name == name)
        values = numpy_helper.to_array(array)
        array.CopyFrom(numpy_helper.from_array(np.asarray(change(values), values.dtype), name))

    return damage


def before_reading(tensor, op, *constants):
    """Everything that read the tensor reads it through one more operator."""

    def damage(graph):
        names = [f"damage{number}" for number in range(len(constants))]
        graph.initializer.extend(map(numpy_helper.from_array, map(np.asarray, constants), names))
        readers = [index for index, node in enumerate(graph.node) if tensor in node.input]
        for index in readers:
            graph.node[index].input[:] = ["damaged" if x == tensor else x for x in graph.node[index].input]
        graph.node.insert(readers[0], helper.make_node(op, [tensor, *names], ["damaged"]))

    return damage


def change_operator(index, op):
    def damage(graph):
        node = graph.node[index]
        node.op_type = op
        del node.attribute[:]
        if op == "Identity":
            del node.input[1:]

    return damage


SWAPS = {
    "Add": ["Sub", "Identity"],
    "Mul": ["Identity"],
    "Relu": ["Identity", "Abs"],
    "Tanh": ["Softsign"],
    "Sigmoid": ["HardSigmoid"],
    "Softmax": ["Hardmax"],
    "BatchNormalization": ["Identity"],
}
CHANGES = {
    "zeroed": lambda x: x * 0,
    "negated": lambda x: -x,
    "scaled": lambda x: x * 1.05,
    "reversed": lambda x: x[::-1],
}


def damages(graph, example):
    """By name, every damage that this graph can take. `example` has the shape of each input."""
    found = {}
    for array in graph.initializer:
        if array.data_type == array.FLOAT and array.dims:
            found |= {f"{array.name} {how}": change_array(array.name, x) for how, x in CHANGES.items()}
    for index, node in enumerate(graph.node):
        found |= {f"{node.name} as {op}": change_operator(index, op) for op in SWAPS.get(node.op_type, ())}
    for name, shape in example.items():
        found[f"{name} without signs"] = before_reading(name, "Abs")
        found[f"{name} clipped"] = before_reading(name, "Clip", np.float32(-2), np.float32(2))
        for axis, size in enumerate(shape):
            found[f"{name} cut on axis {axis}"] = before_reading(name, "Slice", [0], [size], [axis])
    return found
