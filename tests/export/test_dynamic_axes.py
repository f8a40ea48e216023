"""An export takes the sizes that it declares, and declares those that stock MXNet takes."""

import random

import numpy as np
import onnx
import onnxruntime
import pytest

from mxinspect import formats
from mxinspect.backends.onnx.exported import open_export
from mxinspect.backends.torch.exported import import_export
from mxinspect.backends.torch.tensors import to_array, to_tensor
from mxinspect.export import onnx_file, torch_source
from mxinspect.inference.inputs.dynamic_axes import dynamic_axes
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import InputSpec
from mxinspect.progress import Progress
from tests.support.checkpoints import model_of, random_arrays
from tests.support.torch_oracle import error_of, in_mxnet
from tests.support.torch_sources import as_list


def made(symbol, **shapes):
    """The model does not know the shapes that it was made for."""
    return model_of(symbol, random_arrays(symbol, **shapes))


def given(model, **shapes):
    return model._replace(inputs={name: InputSpec(shape) for name, shape in shapes.items()})


def conv(S, x, **attrs):
    return S.Convolution(x, **{"kernel": (3, 3), "num_filter": 2, **attrs})


def exports(model, folder):
    """Each format's draft, and a function that runs its files."""
    folder.mkdir(exist_ok=True)
    path = str(folder / "net.onnx")
    as_onnx, as_source = (
        onnx_file.draft(model, path, None, Progress()),
        torch_source.draft(model, str(folder)),
    )
    formats.write_files({**as_onnx.files, **as_source.files}, overwrite=True)
    net = import_export(str(folder)).load()

    def run_source(feeds):
        return [to_array(y) for y in as_list(net(*(to_tensor(feeds[name]) for name in as_source.inputs)))]

    return [(as_onnx, open_export(path)), (as_source, run_source)]


def assert_takes(mx, model, written, shapes):
    """Also that one name is one size, among all the inputs and outputs."""
    feeds = {name: np.random.RandomState(1).uniform(0, 4, x).astype("f") for name, x in shapes.items()}
    expected = in_mxnet(mx, model, feeds)
    for draft, run in written:
        assert error_of(run(feeds), expected) < 1e-4, shapes
        sizes = {}
        actual = [*(shapes[name] for name in draft.inputs), *(y.shape for y in expected)]
        for declared, shape in zip([*draft.inputs.values(), *draft.outputs.values()], actual, strict=True):
            for axis, size in zip(declared, shape, strict=True):
                assert size == (sizes.setdefault(axis, size) if isinstance(axis, str) else axis), declared


def face_filter(S):
    """As MTCNN's second net, which takes 22 to 25."""
    x = S.var("data")
    for _ in range(2):
        x = S.Pooling(conv(S, x), kernel=(3, 3), stride=(2, 2), pooling_convention="full")
    return made(S.FullyConnected(x, num_hidden=2), data=(1, 3, 24, 24))


def cross_attention(S):
    q, k = (S.Embedding(S.var(name), input_dim=9, output_dim=4) for name in ("target", "source"))
    scores = S.batch_dot(q, k, transpose_b=True)
    weights = S.softmax(scores.reshape((-3, 0))).reshape_like(scores)
    return made(S.batch_dot(weights, k), target=(1, 3), source=(1, 7))


def test_where_several_sizes_fit_the_file_takes_them_all(mx, tmp_path):
    model = face_filter(mx.sym)
    written = exports(model, tmp_path)
    for draft, _ in written:
        assert (draft.inputs, draft.guessed) == ({"data": ("batch", 3, "height", "width")}, "")
    for sides in (22, 25), (24, 24), (25, 23):
        assert_takes(mx, model, written, {"data": (2, 3, *sides)})


@pytest.mark.parametrize(
    ("wanted", "shape"),
    [
        ({"height": 4400}, (1, 3, 25, 24)),
        ({"height": 11, "batch": 5}, (5, 3, 22, 24)),
        ({"height": 44, "width": 44}, (1, 3, 25, 23)),
        ({"batch": 1}, (2, 3, 24, 24)),
        ({}, (1, 3, 24, 24)),
    ],
)
def test_a_wanted_size_gives_the_nearest_new_one_that_fits(mx, wanted, shape):
    assert dynamic_axes(given(face_filter(mx.sym), data=(1, 3, 24, 24))).resized(wanted) == {"data": shape}


def test_two_lengths_that_were_guessed_equal_are_not_tied(mx, tmp_path):
    model = cross_attention(mx.sym)
    written = exports(model, tmp_path)
    for draft, _ in written:
        assert draft.inputs == {"target": ("batch", "sequence"), "source": ("batch", "sequence_2")}
        assert list(draft.outputs.values()) == [("batch", "sequence", 4)]
    assert_takes(mx, model, written, {"target": (2, 3), "source": (2, 7)})


def test_a_mask_that_was_guessed_at_full_size_may_be_broadcast(mx, tmp_path):
    S = mx.sym
    shapes = {"data": (2, 3, 6, 5), "mask": (2, 1, 1, 5)}
    model = made(conv(S, S.broadcast_mul(S.BatchNorm(S.var("data")), S.var("mask"))), **shapes)
    assert_takes(mx, model, exports(model, tmp_path), shapes)


def test_pictures_that_must_grow_together_are_resized_together(mx):
    S = mx.sym
    joined = S.concat(conv(S, S.var("a"), stride=(4, 4)), conv(S, S.var("b"), stride=(2, 2)))
    shapes = {"a": (1, 1, 32, 32), "b": (1, 1, 17, 17)}
    axes = dynamic_axes(given(made(joined, **shapes), **shapes))
    resized = axes.resized({"height": 64, "height_2": 34})
    assert resized == {"a": (1, 1, 64, 32), "b": (1, 1, 34, 17)}
    assert joined.infer_shape(**resized)[1] == [(1, 4, 16, 8)]


def test_an_axis_that_is_computed_from_others_follows_them(mx):
    S = mx.sym
    shapes = {"data": (2, 5), "weights": (10,)}
    model = given(made(S.var("data").reshape((-1,)) * S.var("weights"), **shapes), **shapes)
    assert dynamic_axes(model).resized({"batch": 3}) == {"data": (3, 5), "weights": (15,)}


def test_an_axis_that_follows_a_stride_is_dynamic_with_its_source(mx, tmp_path):
    S, shapes = mx.sym, {"data": (1, 3, 7, 7), "skip": (1, 2, 3, 3)}
    model = given(made(conv(S, S.var("data"), stride=(2, 2)) + S.var("skip"), **shapes), **shapes)
    resized = dynamic_axes(model).resized({"height": 15})
    assert resized == {"data": (1, 3, 15, 7), "skip": (1, 2, 7, 3)}
    assert_takes(mx, model, exports(model, tmp_path), resized)


def test_a_size_that_only_the_format_fixes_is_called_a_guess_unless_it_was_given(mx, tmp_path):
    S, shape = mx.sym, (1, 3, 8, 12)
    model = made(
        S.Deconvolution(S.var("data"), kernel=(2, 2), target_shape=(9, 13), num_filter=1), data=shape
    )
    guessed, told = (exports(x, tmp_path)[0][0] for x in (model, given(model, data=shape)))
    assert guessed.guessed.startswith("The file takes only the guessed height ")
    assert (guessed.notes, told.guessed) == ([], "")
    assert told.notes[0].startswith("The file takes only height 8 and width 12: ")


def test_a_guessed_batch_that_is_squeezed_away_is_called_a_guess(mx, tmp_path):
    model = made(mx.sym.squeeze(conv(mx.sym, mx.sym.var("data"))), data=(1, 3, 8, 8))
    for draft, _ in exports(model, tmp_path):
        assert draft.inputs["data"][0] == 1
        assert draft.guessed.startswith("The file takes only the guessed batch 1")


@pytest.mark.parametrize(
    ("target", "shape"),
    [
        ((10, 2, 1, 9, 9), (10, 3, 19, 19)),
        ((10, 2, 1, 4, 9), (10, 3, 9, 19)),
        ((10, 162), (10, 3, 19, 19)),
        ((10, -1), (10, 3, 19, 19)),
    ],
)
def test_a_guess_takes_the_batch_that_a_reshape_holds(mx, target, shape):
    S = mx.sym
    symbol = S.FullyConnected(conv(S, S.var("data"), stride=(2, 2)).reshape(target), num_hidden=2)
    assert guess_shapes(made(symbol, data=shape)).inputs == {"data": shape}


def random_net(S, draw):
    """One or two pictures through layers that each bind the sizes in their own way."""

    def layer(x):
        k, s = (draw.randint(1, 3),) * 2, (draw.randint(1, 2),) * 2
        convention = draw.choice(["valid", "full"])
        return draw.choice(
            [
                lambda: conv(S, x, kernel=k, stride=s),
                lambda: conv(S, x, pad=(1, 1), stride=s),
                lambda: S.Pooling(x, kernel=(2, 2), stride=s, pooling_convention=convention),
                lambda: S.UpSampling(x, scale=2, sample_type="nearest"),
                lambda: S.transpose(x, (0, 1, 3, 2)),
                lambda: S.broadcast_mul(x, S.mean(x, axis=(2, 3), keepdims=True)),
                lambda: S.slice_axis(x, axis=2, begin=1, end=None),
                lambda: (
                    x
                    + S.UpSampling(S.Pooling(x, kernel=(2, 2), stride=(2, 2)), scale=2, sample_type="nearest")
                ),
            ]
        )()

    def tower(name):
        x = conv(S, S.var(name), pad=(1, 1))
        for _ in range(draw.randint(1, 3)):
            x = layer(x)
        return x

    def rows(x):
        return x.reshape((0, 0, -1))

    return draw.choice(
        [
            lambda: tower("a"),
            lambda: S.FullyConnected(tower("a"), num_hidden=2),
            lambda: S.concat(tower("a"), tower("b")),
            lambda: S.broadcast_add(tower("a"), tower("b")),
            lambda: S.batch_dot(rows(tower("a")), rows(tower("b")), transpose_a=True),
            lambda: S.Group([tower("a"), tower("b").reshape((2, -1))]),
        ]
    )()


def test_random_exports_take_the_sizes_that_they_declare(mx, tmp_path):
    resized = 0
    for seed in range(60):
        draw = random.Random(seed)
        symbol = random_net(mx.sym, draw)
        shapes = {name: (2, 3, 16, 16) for name in "ab" if name in symbol.list_inputs()}
        try:
            symbol.infer_shape(**shapes)
        except mx.MXNetError:
            continue
        model = made(symbol, **shapes)
        model = given(model, **shapes) if seed % 2 else model
        axes, written = dynamic_axes(model), exports(model, tmp_path / str(seed))
        dynamic = [x for x in axes.example if all(x in sum(each.inputs.values(), ()) for each, _ in written)]
        for _ in range(2):
            other = axes.resized({x: draw.randint(1, 4 if "batch" in x else 24) for x in dynamic})
            assert_takes(mx, model, written, other)
            resized += other != axes.example_shapes
    assert resized > 60


def test_each_named_tensor_of_an_export_is_that_tensor_of_the_checkpoint(mx, tmp_path):
    S = mx.sym
    x, weight = S.var("data"), S.var("shared_weight")
    for number in range(4):
        y = S.Activation(S.BatchNorm(conv(S, x, pad=(1, 1), name=f"unit{number}_conv")), act_type="tanh")
        x = S.tanh(
            conv(S, y, pad=(1, 1), weight=weight, no_bias=True, name=f"unit{number}_same"), name="repeated"
        )
    model = made(S.FullyConnected(x, num_hidden=2, flatten=False), data=(1, 2, 5, 5))
    (as_onnx, _), (as_source, _) = exports(model, tmp_path)
    feeds = {"data": np.random.RandomState(0).rand(1, 2, 5, 5).astype("f")}

    def expected(tensors):
        heads = tuple(model.graph.heads[0]._replace(node=x.node[0], output=x.output) for x in tensors)
        return in_mxnet(mx, model._replace(graph=model.graph._replace(heads=heads)), feeds)

    proto = onnx.load(tmp_path / "net.onnx")
    del proto.graph.output[:]
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in as_onnx.tensors.values())
    traced = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, feeds)
    assert len(traced) == 21
    assert error_of(traced, expected(as_onnx.tensors)) < 1e-5

    net, calls = import_export(str(tmp_path)).load(), {path: [] for path in as_source.tensors.values()}
    for path, seen in calls.items():
        net.get_submodule(path).register_forward_hook(lambda _, __, y, seen=seen: seen.append(to_array(y)))
    net(to_tensor(feeds["data"]))
    assert len(calls) >= 9 and {len(seen) for seen in calls.values()} == {1}
    assert (
        error_of([calls[path][0] for path in as_source.tensors.values()], expected(as_source.tensors)) < 1e-5
    )
