"""Pictures in the forward test, a comparison and a search, from the API and the command line."""

import json

import numpy as np
import pytest
from PIL import Image

import mxinspect
from mxinspect import Checkpoint, WrongCall
from mxinspect.cli import main
from mxinspect.inference.inputs.picture_settings import picture_settings
from tests.support.checkpoints import tiny_model
from tests.support.digit_pictures import write_digits

DIGITS = mxinspect.example("digits")


@pytest.fixture
def digits(tmp_path, monkeypatch, needs_mxnet):
    monkeypatch.chdir(tmp_path)
    return write_digits(tmp_path / "digits")


def grey(path="digits", **options):
    return mxinspect.images(path, **{"scale": 1 / 255, "channels": "L"} | options)


@pytest.mark.parametrize("batch_size", [1, 5, 12])
@pytest.mark.parametrize("engine", ["mxnet", "torch"])
def test_every_picture_is_run_and_gets_its_top_classes(digits, engine, batch_size):
    pixels, labels = digits
    net = mxinspect.load(DIGITS)
    result = net.forward(grey(batch_size=batch_size), engine=engine, device="cpu")
    (expected,) = net.forward((pixels / 255).astype("float32"), device="cpu").outputs
    np.testing.assert_allclose(result.outputs[0], expected, atol=1e-4)
    assert [each.classes[0][0] for each in result.pictures] == list(labels)
    assert [number for number, _ in result.pictures[7].classes] == list(np.argsort(-expected[7])[:3])
    assert f"digit 07.png: class {int(labels[7])} (" in str(result)
    assert "12 image files, grey, scaled as (pixel × 0.003922" in str(result)
    assert result._repr_html_().count('src="data:image/png') == 12


def test_a_fault_in_a_later_picture_is_not_missed(digits):
    Image.new("L", (8, 8)).save("dark.png")
    files = ["dark.png", "digits/digit 00.png"]
    result = mxinspect.load(DIGITS).cast("float16", prove=False).forward(grey(files, scale=250), device="cpu")
    assert not result.ok and result.failure.endswith("That was with digits/digit 00.png.")
    result = (
        mxinspect.load(mxinspect.example("overflow"))
        .cast("float16", prove=False)
        .forward(grey(files), device="cpu")
    )
    assert result.first_broken == "norm_square"
    assert result.expected[0].shape == (2, 10)


def test_pictures_stay_with_a_checkpoint_until_other_inputs_replace_them(digits):
    net = mxinspect.load(DIGITS, inputs=grey())
    narrow = net.cast("float16", prove=False)
    result = narrow.forward(device="cpu")
    assert len(result.pictures) == 12 and 0 < result.error < 0.01
    assert "Top-1 agreement: 100%, on 12 inputs." in str(result)
    assert net.compare(narrow, labels="labels.npz").inputs.startswith("12 batches from 12 image files")
    assert narrow.forward(np.zeros((3, 1, 8, 8), "float32"), device="cpu").pictures == []
    assert "1 batch of your inputs" in net.compare(narrow, np.ones((3, 1, 8, 8), "float32")).inputs


def test_a_model_that_is_no_classifier_has_no_top_classes(digits):
    model = tiny_model()
    graph = model.graph._replace(heads=[model.graph.nodes[model.graph.heads[0].node].inputs[0]] * 2)
    result = Checkpoint(model._replace(graph=graph)).forward(
        mxinspect.images("digits", scale=1), device="cpu"
    )
    assert result.ok and [each.classes for each in result.pictures] == [()] * 12


def test_the_command_line_takes_a_picture_or_a_folder(digits, capsys):
    pixels, labels = digits
    assert main(["run", DIGITS, "--inputs", "digits/digit 03.png", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["pictures"][0]["classes"][0][0] == labels[3]
    scaling = ["--scale", "1/128", "--mean", "0.5", "--std", "2"]
    assert main(["run", DIGITS, "--inputs", "digits", *scaling, "--save", "out.npz"]) == 0
    assert "scaled as (pixel × 0.007812 − 0.5) / 2, at 8×8" in capsys.readouterr().out
    expected = mxinspect.load(DIGITS).forward(((pixels / 128 - 0.5) / 2).astype("float32")).outputs[0]
    np.testing.assert_allclose(np.load("out.npz")["output0"], expected, atol=1e-4)
    search = ["--to", "float16", "--tolerance", "0.01", "--inputs", "digits", "--labels", "labels.npz"]
    assert main(["cast", DIGITS, *search]) == 0
    assert "Accuracy on 12 labelled inputs is 100% before and 100% after." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--inputs", "digits", "--mean", "half"], "mean must be a number"),
        (["--inputs", "digits", "--scale", "1/0"], "scale must be a number"),
        (["--inputs", "digits", "--scale", "1,2"], "scale must be one number"),
        (["--inputs", "digits", "--std", "1,2,3"], "mean and std take one number"),
        (["--scale", "1"], "--scale is for pictures"),
        (["--inputs", "absent.png"], "absent.png: no image files"),
        (["--inputs", "digits", "--save", "digits/digit 05.png", "--overwrite"], "digit 05.png"),
    ],
)
def test_bad_flags(digits, capsys, flags, said):
    assert main(["run", DIGITS, *flags]) == 2
    assert said in capsys.readouterr().err


def test_a_bare_path_is_told_how_to_give_pictures(digits):
    for path in ("digits", "digits/digit 00.png"):
        with pytest.raises(WrongCall, match=r"mxinspect\.images\(path\)"):
            mxinspect.load(DIGITS).forward(path)


def test_the_size_and_the_channels_come_from_the_input():
    def settings(shape):
        model = tiny_model()
        bare = model.graph._replace(
            nodes=model.graph.nodes[:1], heads=[model.graph.heads[0]._replace(node=0)]
        )
        found = picture_settings(Checkpoint(model._replace(graph=bare, arrays=())).with_inputs(shape)._model)[
            1
        ]
        return {key: value for key, value in found.items() if key != "scale"}

    assert settings((1, 3, 20, 30)) == {"size": (20, 30), "channels": "RGB"}
    assert settings((4, 20, 30, 1)) == {"size": (20, 30), "channels": "L", "layout": "NHWC", "batch_size": 4}
    assert settings((1, 784)) == {"size": (28, 28), "channels": "L"}
    with pytest.raises(WrongCall, match="takes data 1×5×8×8, which pictures do not fit"):
        settings((1, 5, 8, 8))
