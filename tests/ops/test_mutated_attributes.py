"""Attributes spoiled at random: `check` refuses what stock MXNet refuses, and nothing else."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mxinspect import checks, formats, ops
from mxinspect.errors import UnreadableFile
from mxinspect.model import Array, GraphBuilder, InputSpec, Model
from tests.ops.test_shape_rules import ELSEWHERE, WITH_RULE
from tests.support.kernel_sweep import one_node
from tests.support.mutation_sweep import in_children
from tests.support.operator_samples import (
    CONTAINERS,
    FOREIGN,
    VARIANTS,
    forward_names,
    sample_attributes,
    symbol_json,
)

WORDS = """0 1 2 3 -1 +2 007 2L 2.0 2.5 .5 5. -0.5 1e-3 1E2 1e 1e99 1e999 0.5f inf -inf nan Infinity 0x10 1_0
    ٣ 4294967296 99999999999999999999 True False true FALSE yes None none null two relu RELU max NCHW float16
    int32 bfloat16 () [] (1) (1,) (1,1) [2,2] (1,1,1) (1L,1L) (1,1] (1,,1) (,) (1 1,1 1,
    (1.5,2) (-1,0) (None,1) ((1,1),) (1,1)x (inf,) (1,1,1,1) (0,1) (1L,None)"""
VALUES = [*WORDS.split(), "", " ", " 1", "1 ", " None", "None ", "True ", "( 1 , 1 )", "(1, 1) ", "(1 1)"]
# MXNet sizes a table by these while it loads the graph, so a negative one takes all the memory that there is.
COUNTS = ("num_args", "num_outputs", "num_weights", "num_tensors", "num_arrays", "sections")


def mutated(rng, op, attrs):
    known = list(ops.describe(op).attributes)
    kind = rng.random()
    if kind < 0.04 or not known:
        return attrs | {rng.choice(["nonsense", "__hidden__", "____", "lr_mult", "x_wd_mult", ""]): "1"}
    key = rng.choice(known)
    if kind < 0.1:
        return {name: text for name, text in attrs.items() if name != key}
    return attrs | {
        key: rng.choice([x for x in VALUES if key not in COUNTS or not x.startswith(("-", "4", "(-"))])
    }


def refused_by_us(text):
    try:
        findings = checks.check(Model(formats.parse_graph(text, "model-symbol.json")), quick=True)
    except UnreadableFile:  # it claims too many outputs
        return True
    return any(finding.code.startswith("op-attribute") for finding in findings)


def refused_by_mxnet(mx, text):
    try:
        mx.sym.load_json(text)
    except mx.MXNetError:
        return True
    return False


@pytest.mark.parametrize("seed", range(3))
def test_check_predicts_whether_mxnet_loads_the_graph(mx, seed):
    rng = random.Random(seed)
    plain = sorted(op for op in set(forward_names(mx).values()) - FOREIGN if not op.startswith(CONTAINERS))
    verdicts, wrong = [], []
    for op in rng.choices([op for op in plain if ops.describe(op).attributes], k=1500):
        usual = sample_attributes(mx, op, rng.choice(VARIANTS.get(op, [{}])))
        attrs = mutated(rng, op, usual)
        text = symbol_json(op, attrs, 1)
        verdicts.append(refused_by_mxnet(mx, text))
        if refused_by_us(text) != verdicts[-1]:
            wrong.append((op, attrs.items() ^ usual.items(), verdicts[-1]))
    assert wrong == []
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.9


LAYERS = [
    ("Convolution", {"kernel": (3, 3), "num_filter": 4}, [(4, 4, 3, 3), (4,)]),
    ("Deconvolution", {"kernel": (2, 2), "num_filter": 4}, [(4, 4, 2, 2)]),
    ("BatchNorm", {}, [(4,)] * 4),
    ("Activation", {"act_type": "relu"}, []),
    ("LeakyReLU", {}, []),
    ("Pooling", {"kernel": (2, 2)}, []),
    ("Dropout", {}, []),
    ("transpose", {"axes": (0, 1, 3, 2)}, []),
    ("slice_axis", {"axis": 2, "begin": 0, "end": 4}, []),
    ("Concat", {"num_args": 1}, []),
    ("softmax", {}, []),
    ("mean", {"axis": 3, "keepdims": True}, []),
    ("Reshape", {"shape": (0, 4, 4)}, []),
    ("LayerNorm", {}, [(4,)] * 2),
    ("FullyConnected", {"num_hidden": 3}, [(3, 16), (3,)]),
]
DATA = (2, 4, 8, 8)
SIZES = "0 1 2 3 5 9 -1 -5 True False None two () (1,) (0,0) (1,1) (2,2) (0,1) (9,9) (1,1,1) (0,-1) (0,3,1,2)"
# MXNet's inference lets a Reshape lose values, and softmax take any axis. Its kernels do not.
STRICTER = re.compile(r"^(Reshape|softmax) ")
# A Reshape without a shape takes it from its readers, and here it has none.
LAXER = re.compile(r"^Reshape .*'shape': '\(\)'")


def mutated_network(rng):
    """The layers up to one of them, which has one attribute changed."""
    builder, arrays, count = GraphBuilder(), [], rng.randint(1, len(LAYERS))
    x = builder.variable("data")
    for number, (op, attrs, shapes) in enumerate(LAYERS[:count], 1):
        if number == count:
            key, attribute = rng.choice(list(ops.describe(op).attributes.items()))
            values = attribute.choices or (["True", "False"] if attribute.kind == "bool" else SIZES.split())
            attrs = attrs | {key: rng.choice(values)}
        own = [
            Array.of(f"n{number}_{at}", np.ones(shape, "float32"), "arg") for at, shape in enumerate(shapes)
        ]
        x = builder.add(op, f"n{number}", x, *(builder.variable(array.name) for array in own), **attrs)
        arrays += own
    return Model(builder.finish([x]), tuple(arrays), {"data": InputSpec(DATA)})


def infers_shapes(mx, model):
    shapes = {array.name: array.shape for array in model.arrays} | {"data": DATA}
    try:
        symbol = mx.sym.load_json(formats.graph_json(model.graph))
        arguments, outputs, states = symbol.infer_shape(**shapes)
    except mx.MXNetError:
        return False
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    # BatchNorm and a few others put the shape that they need in place of the one that they are given.
    return outputs is not None and dict(zip(names, arguments + states, strict=True)) == shapes


def test_check_predicts_whether_mxnet_infers_the_shapes(mx):
    rng = random.Random(0)
    models = [mutated_network(rng) for _ in range(600)]
    verdicts = in_children(lambda model: infers_shapes(mx, model), models, False)
    wrong = set()
    for model, is_sound in zip(models, verdicts, strict=True):
        errors = [x.code for x in checks.check(model, quick=True) if x.severity == "error"]
        if bool(errors) == is_sound:
            node = model.graph.nodes[-1]
            if not (STRICTER if errors else LAXER).search(said := f"{node.op} {node.attrs}"):
                wrong.add(said)
    assert sorted(wrong) == []
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


# What we refuse on purpose though MXNet runs it, by operator: a part of our message.
WE_REFUSE = {
    "the kernel reads past the end of an input, or leaves some of it out": {
        "BatchNorm _contrib_BatchNormWithReLU GroupNorm": "where it gets",
        "Correlation _contrib_MultiBoxDetection": "where it gets",
        "Reshape _np_reshape _npx_reshape": "cannot give",
        "stack _npi_stack im2col col2im _npi_pad _contrib_Proposal _contrib_box_encode": "needs",
        "_contrib_PSROIPooling _contrib_DeformablePSROIPooling": "channels|offsets",
        "_contrib_DeformableConvolution _contrib_ModulatedDeformableConvolution": "where it gets",
        "where": "cannot choose",
        "_npi_dsplit": "must cut",
        "_image_crop": "must be at least 0",
        "_npi_normal _npi_uniform": "cannot broadcast",
        "_npi_tensordot transpose": "axis",
        "_contrib_interleaved_matmul_selfatt_qk _contrib_interleaved_matmul_encdec_qk": "projections",
        "_contrib_interleaved_matmul_selfatt_valatt": "projections|where it gets",
        "_contrib_interleaved_matmul_encdec_valatt": "projections",
    },
    "a negative count or size means nothing": {
        "_split_v2 _npi_hsplit _npi_dsplit": "sections=-",
        "_contrib_arange_like _contrib_DeformablePSROIPooling": "=-",
        "_unravel_index Pooling Pooling_v1": "no value under 1",
    },
}
# What MXNet refuses and we pass, by operator: a part of its message, or of the attributes.
WE_PASS = {
    "the node's readers may settle an open size, and here it has none": {
        """_zeros _ones _full _zeros_without_dtype _npi_zeros _npi_ones _npi_identity _arange
        _random_exponential _random_gamma _random_generalized_negative_binomial _random_negative_binomial
        _random_normal _random_poisson _random_uniform
        _random_randint""": "InferShape failed|negative value -1|in range .0, 0",
        "Reshape": "support 0 dimensions|InferShape failed",
    },
    "it depends on how the array is stored": {"FullyConnected": "shape for bias"},
    "only the CPU's kernel has this limit": {
        "_contrib_BatchNormWithReLU": "MKL-DNN",
        "Pooling": "pad_[lr]",
        "Convolution": r"descriptor.*'pad': '[^']*-",
        "Deconvolution": r"descriptor.*(target_shape|'adj': '[^']*-)",
        "slice": "delay_alloc|sub-memory",
    },
    "the node is sound, and MXNet mishandles it": {
        "Pooling Pooling_v1 _contrib_quantized_pooling": "'global_pool': 'True'",
        "_npi_norm": "V.size|Shape size mismatch",
        "_npi_flip": "in range .0, 0",
        "_unravel_index": "crashes",
    },
    "the comparison with infer_shape cannot tell a size of 0 from an unknown one": {
        "_npi_rayleigh": "infers no shapes"
    },
}


def is_excused(disagreement):
    table, message = (
        (WE_REFUSE, disagreement["ours"]) if disagreement["ours"] else (WE_PASS, disagreement["stock"])
    )
    message += f" {disagreement['attrs']}"
    rows = (row for rows in table.values() for row in rows.items())
    return any(disagreement["op"] in names.split() and re.search(part, message) for names, part in rows)


def test_we_refuse_a_mutated_node_of_any_operator_just_where_mxnet_does(needs_mxnet):
    names = [name for name in WITH_RULE if name not in ELSEWHERE.split()]
    command = [sys.executable, "-m", "tests.support.mutation_sweep", "12", "0", *names]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=True)
    found = json.loads(done.stdout)
    assert [each for each in found["disagreements"] if not is_excused(each)] == []
    assert found["operators"] == names
    assert 0.2 < found["refused"] < 0.8


PICTURE = (1, 4, 6, 6)
DECONVOLUTION = {"kernel": (2, 2), "stride": (2, 2), "num_filter": 1}
# An operator, its inputs' shapes, attributes that MXNet runs, and a change that it refuses.
LIMITS = [
    ("Crop", [PICTURE], {"num_args": 1, "h_w": (6, 6)}, {"h_w": (6, 7)}),
    ("Crop", [PICTURE], {"num_args": 1, "h_w": (4, 4), "offset": (2, 2)}, {"offset": (2, 3)}),
    ("Crop", [PICTURE, (1, 1, 5, 5)], {"num_args": 2, "offset": (1, 1)}, {"offset": (2, 0)}),
    (
        "UpSampling",
        [PICTURE, (1, 4, 4, 4)],
        {"num_args": 2, "sample_type": "nearest", "scale": 2},
        {"scale": 3},
    ),
    (
        "Deconvolution",
        [PICTURE, (4, 1, 2, 2)],
        {**DECONVOLUTION, "target_shape": (12, 12)},
        {"target_shape": (12, 13)},
    ),
    ("Pad", [PICTURE], {"mode": "reflect", "pad_width": (0,) * 7 + (5,)}, {"pad_width": (0,) * 7 + (6,)}),
    ("diag", [(3, 3)], {"k": 2}, {"k": 4}),
    ("_split_v2", [PICTURE], {"indices": (0, 3), "axis": 1}, {"indices": (0, 5)}),
    ("slice", [PICTURE], {"begin": (0, 0), "end": (1, 2)}, {"step": (1,)}),
    ("slice", [PICTURE], {"begin": (0, 0), "end": (1, 2)}, {"end": (1,)}),
    ("slice_axis", [PICTURE], {"axis": 2, "begin": 0, "end": None}, {"end": 0}),
    ("GroupNorm", [PICTURE, (4,), (4,)], {"num_groups": 4}, {"num_groups": 2}),
    ("tile", [PICTURE], {"reps": (1, 2)}, {"reps": (0, 2)}),
    ("_np_cumsum", [PICTURE], {"axis": 3}, {"axis": 4}),
    ("norm", [PICTURE], {"ord": 1}, {"ord": 3}),
    ("Dropout", [PICTURE], {"axes": (3,)}, {"axes": (4,)}),
    ("_np_roll", [PICTURE], {"shift": (1, 1), "axis": (0, 1)}, {"axis": (0, -4)}),
    ("squeeze", [(1, 1, 2)], {"axis": (0, 1)}, {"axis": (0, -3)}),
    ("transpose", [PICTURE], {"axes": ()}, {"axes": None}),
]


@pytest.mark.parametrize(("op", "shapes", "attrs", "change"), LIMITS, ids=[row[0] for row in LIMITS])
def test_check_reports_the_first_value_that_mxnet_refuses(op, shapes, attrs, change):
    def errors(attrs):
        graph = one_node(op, attrs, len(shapes))
        ports = ops.signature_of(graph.nodes[-1]).inputs
        saved = [n for n, port in enumerate(ports) if port.role == "parameter"]
        arrays = tuple(Array.of(f"x{n}", np.ones(shapes[n], "float32"), "arg") for n in saved)
        fed = {f"x{n}": InputSpec(shape) for n, shape in enumerate(shapes) if n not in saved}
        return [x.code for x in checks.check(Model(graph, arrays, fed), quick=True) if x.severity == "error"]

    assert errors(attrs) == []
    assert errors(attrs | change) in (["op-shapes"], ["input-shape"], ["shape-operator"])
