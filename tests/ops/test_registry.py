"""The catalogue, held to MXNet's own registry of operators, attributes and inputs."""

import re

import pytest

from mxinspect import formats, ops
from mxinspect.model import Edge, Node
from tests.support.operator_samples import (
    CONTAINERS,
    FOREIGN,
    VARIANTS,
    forward_names,
    sample_attributes,
    symbol_json,
)

KINDS = {
    "boolean": {"bool"},
    "int": {"int", "dtype_flag"},
    "int (non-negative)": {"uint"},
    "long": {"long"},
    "long (non-negative)": {"ulong"},
    "float": {"float"},
    "double": {"double"},
    "string": {"text"},
    "Shape": {"shape", "ints"},
    "Shape(tuple)": {"shape", "ints", "bounds"},
    "tuple of <long>": {"shape"},
    "tuple of <float>": {"floats"},
    "tuple of <double>": {"doubles"},
    "tuple of <Shape(tuple)>": {"pairs"},
}


@pytest.fixture(scope="module")
def plain_operators(mx):
    """Those that can be made from attributes alone."""
    return sorted(op for op in set(forward_names(mx).values()) - FOREIGN if not op.startswith(CONTAINERS))


def refusal(mx, op, attrs, inputs=0):
    try:
        mx.sym.load_json(symbol_json(op, attrs, inputs))
    except mx.MXNetError as error:
        return str(error)
    return None


def parsed_attributes(mx, op):
    """What its parser lists when it meets an unknown name. The documentation is sometimes wrong."""
    said = refusal(mx, op, sample_attributes(mx, op, VARIANTS.get(op, [{}])[0]) | {"nonsense": "1"})
    return said and dict(re.findall(r"^(\w+) : (.*)$", said, re.MULTILINE))


def test_our_names_are_mxnets_both_ways(mx):
    ours = {op: ops.canonical_name(op) for op in ops.OPERATORS if not ops.has(Node(op, ""), ops.CUDA_BUILD)}
    assert ours == forward_names(mx)
    assert set(ops.OPERATORS) - set(ours) == {"CuDNNBatchNorm", "_FusedOp", "_TensorRT"}


def test_attributes_have_mxnets_names_types_choices_and_defaults(mx, plain_operators):
    compared = 0
    for op in plain_operators:
        operator, theirs = ops.describe(op), parsed_attributes(mx, op)
        assert operator.takes_any_attribute == (theirs is None), op
        if theirs is None:
            continue
        assert operator.attributes.keys() == theirs.keys(), op
        for name, worded in theirs.items():
            kind, default = re.fullmatch(r"(.*?), ?(?:required|optional, default='?(.*?)'?)", worded).groups()
            ours = operator.attributes[name]
            if kind.startswith("{"):
                choices = {word.strip(" '") for word in kind[1:-1].split(",")}
                assert {*ours.choices, *["None"] * ours.takes_none} == choices, (op, name)
            elif kind:  # MXNet has no words for a few types
                assert ours.kind in KINDS[kind.removesuffix(" or None")], (op, name)
                assert ours.takes_none == kind.endswith(" or None"), (op, name)
            assert (ours.default is None) == (default is None), (op, name)
            if default is not None:
                stated = ours._replace(low=None).read(default)
                assert ours.read(None) == (
                    pytest.approx(stated) if ours.kind.startswith(("float", "double")) else stated
                ), (op, name)
            compared += 1
    assert compared > 1200


def test_attributes_have_mxnets_ranges(mx, plain_operators):
    bounded = 0
    for op in plain_operators:
        attrs = sample_attributes(mx, op, VARIANTS.get(op, [{}])[0])
        for name, ours in ops.describe(op).attributes.items():
            if ours.kind not in ("int", "uint", "long", "ulong", "float", "double"):
                continue
            trials = [ours.low - 1, ours.low] if ours.low is not None else [-1, 0]
            trials += [ours.high, ours.high + 1] if ours.high is not None else [200]
            for value in trials:
                if value < 0 and name.startswith("num_") and ours.low is None:
                    continue  # MXNet would ask for all the memory that there is
                changed = attrs | {name: f"{value:.0f}" if value == int(value) else str(value)}
                said = refusal(mx, op, changed) or ""
                theirs = "exceed bound" in said or "should be greater equal" in said
                faults = {error.fault for error in ops.bad_attributes(Node(op, "", changed))}
                assert bool(faults & {"minimum", "range"}) == theirs, (op, changed)
                bounded += theirs
    assert bounded > 80


def variations(mx, op):
    """The usual samples, and each again with one flag or choice changed."""
    for variant in VARIANTS.get(op, [{}]):
        attrs = sample_attributes(mx, op, variant)
        yield attrs
        for name, attribute in ops.describe(op).attributes.items():
            values = ("True", "False") if attribute.kind == "bool" else attribute.choices
            yield from (attrs | {name: value} for value in values if "dtype" not in name)


def test_we_expect_as_many_inputs_as_mxnet(mx, plain_operators):
    unstated = set()
    for op in plain_operators:
        for attrs in variations(mx, op):
            expected = ops.signature_of(Node(op, "n", attrs)).expected
            if expected is None:
                unstated.add(op)
            elif not refusal(mx, op, attrs) and (op != "_contrib_quantized_rnn" or attrs["mode"] == "lstm"):
                assert len(expected) == input_count(mx, op, attrs), (op, attrs)
    # What is left updates weights, samples graphs, or takes a number or a tensor for each argument.
    assert [op for op in unstated if not re.search("update|dgl|_npi_|reset_arrays", op)] == []


def input_count(mx, op, attrs):
    symbol = mx.sym.load_json(symbol_json(op, attrs, 0))
    with pytest.raises(mx.MXNetError, match=r"requires \d+") as raised:
        symbol._compose(*[mx.sym.var("x")] * 40)
    return int(re.search(r"requires (\d+)", str(raised.value))[1])


def test_an_unversioned_graph_gains_the_inputs_that_mxnet_gives_it(mx, plain_operators):
    completed, wrong = 0, []
    for op in plain_operators:
        for variant in VARIANTS.get(op, [{}]):
            attrs = sample_attributes(mx, op, variant)
            expected = ops.signature_of(Node(op, "n", attrs)).expected
            for present in range(1, len(expected or ())):
                text = symbol_json(op, attrs, present, version=None)
                theirs = mx.sym.load_json(text)
                ours = mx.sym.load_json(formats.graph_json(formats.parse_graph(text, op)))
                # MXNet adds attributes of no use to a nearest UpSampling's picture, and to a quantized RNN.
                adds = attrs.get("sample_type") == "nearest" or op == "_contrib_quantized_rnn"
                same_attrs = ours.attr_dict() == theirs.attr_dict() or adds
                if ours.list_inputs() != theirs.list_inputs() or not same_attrs:
                    wrong.append((op, ours.list_inputs(), theirs.list_inputs()))
                completed += len(ours.list_inputs()) > present
    assert wrong == []
    assert completed > 200


def test_every_condition_and_trait_in_the_catalogue_means_something():
    traits = {value for name, value in vars(ops.traits).items() if name.isupper()}
    used = set()
    for operator in ops.OPERATORS.values():
        used |= operator.traits.keys()
        for condition in filter(None, operator.traits.values()):
            key, _, choices = condition.removeprefix("!").partition("=")
            assert set(filter(None, choices.split("|"))) <= set(operator.attributes[key].choices), operator
        assert all(ops.describe(op) for op in (operator.at_inference, operator.portable) if op)
    assert used == traits


def test_attributes_are_typed_filled_in_and_frozen():
    attrs = ops.attributes(
        Node("_npx_convolution", "n", {"kernel": "(3L, 3L)", "num_filter": "8", "__x__": ""})
    )
    assert (attrs.kernel, attrs.num_filter, attrs.stride, attrs.no_bias, attrs.layout) == (
        (3, 3),
        8,
        (),
        False,
        None,
    )
    with pytest.raises(AttributeError):
        attrs.kernel = (1, 1)
    assert ops.attributes(Node("slice", "n", {"begin": "[None, -1]", "end": "(2, 3)"})).begin == (None, -1)
    with pytest.raises(ops.BadAttribute, match="act_type=RELU must be one of relu, ") as raised:
        ops.attributes(Node("Activation", "n", {"act_type": "RELU"}))
    assert (raised.value.key, raised.value.value) == ("act_type", "RELU")


def test_a_huge_count_of_inputs_costs_nothing():
    node = Node("Concat", "n", {"num_args": "2000000000"}, (Edge(0),))
    assert 1 < len(ops.signature_of(node).expected) < 100
