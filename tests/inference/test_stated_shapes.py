"""A shape in signature.json or model-shapes.json: the user's own beats it, and it beats a guess."""

import json

import pytest

import mxinspect
from mxinspect import formats
from mxinspect.inference.inputs.dynamic_axes import dynamic_axes
from mxinspect.inference.inputs.guessing import guess_inputs
from mxinspect.inference.inputs.stated_shapes import origin_notes
from mxinspect.model import edit
from tests.formats.test_archives import tar_gz_bytes
from tests.support.checkpoints import model_of, random_arrays, tiny_model, write
from tests.support.layouts import zip_bytes

GUESS = (1, 3, 224, 224)


def sagemaker(**shapes):
    return json.dumps([{"name": name, "shape": shape} for name, shape in shapes.items()], indent=1)


def server(**shapes):
    return json.dumps({"inputs": [{"data_name": name, "data_shape": x} for name, x in shapes.items()]})


def any_size():
    """The tiny model without its dense layer, which takes only one size."""
    model = tiny_model()
    return edit.with_pruned_graph(model, model.graph._replace(heads=model.graph.nodes[-1].inputs[:1]))


def opened(folder, files, inputs=None, model=None):
    path = write(model or any_size(), folder)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return mxinspect.load(path, inputs=inputs).check(quick=True).model


def chosen(model):
    shapes = guess_inputs(model)[0]
    return shapes["data"], " ".join(origin_notes(model, shapes))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_stated_shape_beats_a_guess(tmp_path, encoding):
    text = sagemaker(data=[2, 3, 37, 53], softmax_label=[2]).replace("\n", "\r\n")
    model = opened(tmp_path, {"model-shapes.json": text.encode(encoding)})
    assert chosen(model) == ((2, 3, 37, 53), "From model-shapes.json: data 2×3×37×53.")
    assert str(tmp_path / "model-shapes.json") in model.sources


@pytest.mark.parametrize("free", [0, -1, None, "0"])
def test_a_free_size_is_guessed_and_called_that(tmp_path, free):
    files = {"signature.json": server(data=[free, 3, 37, free]), "model-shapes.json": sagemaker(data=GUESS)}
    model = opened(tmp_path, files)
    said = "From signature.json, with its free sizes guessed: data 1×3×37×224."
    assert chosen(model) == ((1, 3, 37, 224), said)
    assert dynamic_axes(model).guessed == {"batch", "width"}


def test_the_users_shape_beats_both(tmp_path):
    model = opened(tmp_path, {"signature.json": server(data=[1, 3, 37, 53])}, "4x3x9x9")
    assert guess_inputs(model)[0] == {"data": (4, 3, 9, 9)}


def test_it_is_an_example_and_fixes_no_size(tmp_path):
    axes = dynamic_axes(opened(tmp_path, {"signature.json": server(data=[1, 3, 37, 53])}))
    assert axes.inputs == {"data": ("batch", 3, "height", "width")}
    assert axes.example == {"batch": 1, "height": 37, "width": 53}


@pytest.mark.parametrize(
    ("shapes", "says"),
    [
        ({"data": [1, 4, 37, 53]}, "states data 1×4×37×53, which does not fit"),
        ({"data": [3, 37, 53]}, "states data 3×37×53, which does not fit"),
        ({"image": [1, 3, 37, 53]}, "states a shape for image, but the graph has no such input"),
    ],
)
def test_a_shape_that_does_not_fit_gives_way_to_a_guess(tmp_path, shapes, says):
    shape, notes = chosen(opened(tmp_path, {"signature.json": server(**shapes)}))
    assert shape == GUESS and notes.startswith("Guessed from the checkpoint") and says in notes


@pytest.mark.parametrize(
    "content",
    [
        *("", "[{", "3", "{}", "[3]", "[" * 5000, '[{"name": "data"}]', b"\xe9[]"),
        *(sagemaker(data=x) for x in ("1x3", [1, "N/A"], [1.5], [-2], [1e999], [1, 3, 10**6, 10**6])),
    ],
    ids=range(14),
)
def test_a_malformed_file_is_listed_and_stops_nothing(tmp_path, content):
    model = opened(tmp_path, {"model-shapes.json": content})
    assert chosen(model)[0] == GUESS
    assert [path for path, _ in model.metadata.unusable] == [str(tmp_path / "model-shapes.json")]


def test_of_two_inputs_each_gets_the_best_that_is_known(mx, tmp_path):
    def dense(name):
        return mx.sym.mean(mx.sym.Convolution(mx.sym.var(name), kernel=(3,), num_filter=2), axis=2)

    net = mx.sym.concat(dense("a"), dense("b"))
    model = model_of(net, random_arrays(net, a=(1, 4, 9), b=(1, 5, 9)))
    given = opened(tmp_path, {"signature.json": server(a=[8, 4, 9], b=[8, 5, 11])}, {"a": (2, 4, 7)}, model)
    assert guess_inputs(given)[0] == {"a": (2, 4, 7), "b": (2, 5, 11)}
    one_fits = opened(tmp_path, {"signature.json": server(a=[1, 99, 9], b=[1, 5, 11])}, None, model)
    assert guess_inputs(one_fits)[0]["b"] == (1, 5, 11)


def test_it_follows_an_input_that_is_renamed(tmp_path):
    model = opened(tmp_path, {"signature.json": server(data=[1, 3, 37, 53])})
    assert guess_inputs(edit.rename_variables(model, {"data": "x"}))[0] == {"x": (1, 3, 37, 53)}


def test_in_an_archive_the_nearest_file_applies(tmp_path):
    write(any_size(), tmp_path)
    pair = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    own, outer = ({"model-shapes.json": sagemaker(data=[1, 3, n, n]).encode()} for n in (9, 11))
    archive = tmp_path / "model.tar.gz"
    archive.write_bytes(tar_gz_bytes({"a": zip_bytes(pair | own), "b": zip_bytes(pair)} | outer))
    assert [chosen(formats.open_model(f"{archive}/{name}"))[0][2] for name in "ab"] == [9, 11]
