"""Blocks, shared classes and reused variables on graphs that nobody designed."""

import random

import numpy as np
import pytest

from mxinspect.model import Edge, GraphBuilder
from mxinspect.transforms.pruning import variable_names
from tests.support.torch_nets import STATISTICS, with_random_weights
from tests.support.torch_sources import Source, assert_same, ruff_complaints

WIDTH = 4
KINDS = "dense dense dense relu relu norm add add scale split state"
SEEDS = range(40)


def operation(net, draw, name, tensors, tied):
    """One more tensor of batch by WIDTH. Where the weights are `tied`, they are named for that."""
    a, b = tensors[-1], draw.choice(tensors)

    def arrays(slots):
        return [net.variable(f"{tied or name}_{slot}") for slot in slots.split()]

    match draw.choice(KINDS.split()):
        case "dense":
            return net.add(
                "FullyConnected", name, draw.choice([a, a, b]), *arrays("weight bias"), num_hidden=WIDTH
            )
        case "relu":
            return net.add("Activation", name, a, act_type=draw.choice(["relu", "relu", "tanh"]))
        case "norm":
            return net.add("BatchNorm", name, a, *arrays(STATISTICS), use_global_stats=draw.random() < 0.3)
        case "add":
            return net.add(draw.choice(["elemwise_add", "elemwise_add", "elemwise_sub"]), name, a, b)
        case "scale":
            return net.add(
                "broadcast_mul", name, a, net.variable(f"{tied or name}_gamma", __shape__=(1, WIDTH))
            )
        case "state":
            return net.add("elemwise_add", name, net.add("_ones", f"{name}_ones", shape=(0, WIDTH)), a)
    halves = net.add("SliceChannel", f"{name}_halves", b, num_outputs=2)
    return net.add("Concat", name, Edge(halves.node, 1), Edge(halves.node, draw.randrange(2)), num_args=2)


def random_graph(seed):
    """Runs of copies of a few recipes, each of which may read the last copy's input or a second input."""
    draw, net = random.Random(seed), GraphBuilder()
    x, other, heads = net.variable("data"), net.variable("other"), []
    for stage in range(draw.randint(1, 4)):
        recipe, length, are_tied, are_named = (
            draw.random(),
            draw.randint(2, 12),
            *(draw.random() < p for p in (0.3, 0.6)),
        )
        further = draw.choice([[], [], [other], [x]])
        for unit in range(draw.randint(1, 5)):
            again, tensors = random.Random(recipe), [*further, x]
            for number in range(length):
                name = f"stage{stage}_unit{unit}_op{number}" if are_named else f"op{len(net.nodes)}"
                tensors.append(
                    operation(net, again, name, tensors, f"tied{stage}{number}" if are_tied else "")
                )
            x = tensors[-1]
            head = draw.choice(tensors)
            if draw.random() < 0.15:
                heads.append(head)
    return net.finish([*heads, x, other])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("random")


def test_a_random_graph_computes_what_the_engine_does(folder):
    texts = ""
    for seed in SEEDS:
        graph = random_graph(seed)
        shapes = {name: (2, WIDTH) for name in ("data", "other") if name in variable_names(graph)}
        feeds, larger = (
            {name: np.random.RandomState(len(name)).randn(n, WIDTH).astype("f") for name in shapes}
            for n in (2, 3)
        )
        source = Source(with_random_weights(graph, shapes), feeds, folder / str(seed))
        assert_same(source.run(larger), source.in_engine(larger), 1e-4, seed)
        outputs = source.net.train()(*source.arguments(larger))
        if learning := [y.sum() for y in outputs if y.requires_grad]:
            sum(learning).backward()  # which refuses a tensor that was overwritten while it was needed
        texts += source.text
    assert all(word in texts for word in ("nn.Sequential", "nn.ModuleList", "weights are shared", "+="))
    assert ruff_complaints(folder) == ""
