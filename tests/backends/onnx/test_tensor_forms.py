"""The nodes that the tensor operators are written as. Their values are held to MXNet elsewhere."""

import numpy as np
import pytest

from mxinspect.backends.onnx import models
from mxinspect.backends.onnx.protos import needed
from mxinspect.backends.onnx.registry import OPERATORS
from mxinspect.backends.onnx.translating import SizeNotFixed
from tests.support.torch_cases import CASES, Case, drawn

FAMILIES = "arithmetic creation functions indexing logic matrices reductions reshaping slicing"
FREE = None
IMAGE, SENTENCES = (FREE, 8, FREE, FREE), (FREE, FREE, 12)


def nodes_of(case, shapes):
    inputs = {
        name: models.InputType(x.dtype.name, shape)
        for (name, x), shape in zip(case.feeds().items(), shapes, strict=True)
    }
    return [step.op for step in needed(models.translate(case.model(), inputs, models.DEFAULT_OPSET))[0]]


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "expected"),
    [
        ("elemwise_add", [IMAGE, IMAGE], {}, "Add"),
        ("_rminus_scalar", [IMAGE], {"scalar": 1}, "Sub"),
        ("clip", [IMAGE], {"a_min": 0, "a_max": 6}, "Clip"),
        ("Flatten", [IMAGE], {}, "Flatten"),
        ("Concat", [IMAGE] * 3, {"num_args": 3}, "Concat"),
        ("Reshape", [IMAGE], {"shape": (0, 0, -1)}, "Reshape"),
        ("Reshape", [SENTENCES], {"shape": (0, 0, -4, 3, -1)}, "Reshape"),
        ("Reshape", [SENTENCES], {"shape": (-3, -2)}, "Reshape"),
        ("slice", [SENTENCES], {"begin": (None, -1, 0), "end": (None, None, 4)}, "Slice"),
        ("slice_like", [(1, 8, 64, 64), (FREE, 8, 7, 7)], {"axes": (2, 3)}, "Slice"),
        ("SliceChannel", [IMAGE], {"num_outputs": 4}, "Split"),
        ("broadcast_axis", [(FREE, 1, FREE)], {"axis": 1, "size": 4}, "Expand"),
        ("repeat", [IMAGE], {"repeats": 2, "axis": 2}, "Resize"),
        ("mean", [IMAGE], {"axis": 0, "exclude": True}, "ReduceMean"),
        ("dot", [(FREE, 5), (3, 5)], {"transpose_b": True}, "Gemm"),
        ("_contrib_div_sqrt_dim", [SENTENCES], {}, "Div"),
        ("_npi_where", [SENTENCES] * 3, {}, "Cast Where"),
        ("zeros_like", [(2, 3)], {}, "Expand"),
        ("zeros_like", [IMAGE], {}, "Shape Expand"),
    ],
)
def test_as_few_nodes_as_a_person_would_write(op, shapes, attrs, expected):
    case = Case(op, [np.zeros((), "float32")] * len(shapes), attrs)
    assert nodes_of(case, shapes) == expected.split()


def test_a_size_is_fixed_only_where_the_number_of_axes_depends_on_it():
    fixing = set()
    for op in CASES:
        if OPERATORS[op].function.__module__.rpartition(".")[2] in FAMILIES.split():
            for case in (drawn(op, seed) for seed in range(6)):
                try:
                    nodes_of(
                        case, [tuple(size if size == 1 else FREE for size in x.shape) for x in case.inputs]
                    )
                except SizeNotFixed:
                    fixing.add(op)
    assert {"gather_nd"} <= fixing <= {"gather_nd", "squeeze", "_np_squeeze"}
