"""Which zoo net a lone params file fits, and the fix that builds it."""

import os
import subprocess
import sys

import numpy as np
import pytest

import mxinspect
from mxinspect.checks.zoo import fingerprints, keys
from mxinspect.cli import main
from mxinspect.errors import MissingDependency, WrongCall
from tests.zoo import weights

SIZE = 32, 32


def zoo_finding(path="weights.params"):
    return next((x for x in mxinspect.load(path).check(quick=True).findings if x.code == "graph-zoo"), None)


def mobilenet(mx, classes=3):
    return weights.seeded(mx, lambda: mx.gluon.model_zoo.vision.mobilenet0_25(classes=classes), SIZE, gain=6)


def exported(net, mx):
    net.hybridize()
    net(mx.nd.ones((1, 3, *SIZE)))
    net.export("pair")
    os.remove("pair-symbol.json")
    os.rename("pair-0000.params", "weights.params")


SAVERS = {
    "structural": lambda net, _: net.save_parameters("weights.params"),
    "by name": lambda net, _: net.collect_params().save("weights.params"),
    "stripped": lambda net, _: net.collect_params().save("weights.params", net.prefix),
    "export": exported,
}


@pytest.mark.parametrize(("style", "classes"), list(zip(SAVERS, (1, 3, 1000, 256), strict=True)))
def test_any_style_of_key_and_number_of_classes(mx, style, classes):
    mobilenet(mx)  # so that the next one's prefix is not the first
    SAVERS[style](mobilenet(mx, classes), mx)
    finding = zoo_finding()
    assert finding.names == ("mobilenet0.25",), "the same net in both zoos counts once"
    assert f"Gluon's model zoo, with {classes:,} class" in finding.message
    assert not finding.fix.safe and "guess" in finding.fix.description


def test_counters_may_start_anywhere_but_places_are_fixed():
    early = keys.canonical(["net0_conv0_weight", "net0_conv1_weight", "net0_dense0_bias"])
    late = keys.canonical(["mine_conv10_weight", "mine_conv9_weight", "mine_dense4_bias"])
    assert list(early) == list(late)
    assert list(late.values()) == ["mine_conv9_weight", "mine_conv10_weight", "mine_dense4_bias"]
    assert keys.canonical(["body.10.weight"]).keys() != keys.canonical(["body.11.weight"]).keys()


@pytest.mark.parametrize("change", ["shape", "one class more in the bias", "missing", "extra"])
def test_a_net_that_differs_in_one_array_is_not_recognised(mx, change, capsys):
    mobilenet(mx).save_parameters("weights.params")
    arrays = mx.nd.load("weights.params")
    if change == "missing":
        del arrays["features.0.weight"]
    else:
        key, shape = {"shape": ("features.0.weight", (8, 1, 3, 3)), "extra": ("head.weight", (2, 3))}.get(
            change, ("output.bias", (4,))
        )
        arrays[key] = mx.nd.zeros(shape)
    mx.nd.save("weights.params", arrays)
    assert zoo_finding() is None
    assert main(["check", "weights.params"]) == 0
    assert "--block FILE.py:NAME" in capsys.readouterr().out


def test_recognising_loads_neither_mxnet_nor_numpy(mx):
    mobilenet(mx).save_parameters("weights.params")
    script = (
        "import sys, mxinspect.cli\n"
        "mxinspect.cli.main(['check', '--quick', 'weights.params'])\n"
        "print(sorted({'mxnet', 'numpy'} & set(sys.modules)))"
    )
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "mobilenet0.25" in said and said.splitlines()[-1] == "[]"


def test_only_the_unsafe_fix_builds_and_float16_stays_float16(mx, capsys):
    net = mobilenet(mx)
    (expected,) = weights.answers(mx, net, SIZE)
    net.cast("float16")
    net.save_parameters("weights.params")
    assert mxinspect.load("weights.params").fix().check(quick=True).model.graph is None
    assert main(["fix", "weights.params", "--unsafe", "-o", "net"]) == 0
    assert "This is a guess" in capsys.readouterr().out
    whole = mxinspect.load("net")
    assert not whole.check().errors
    assert whole.inputs()["dtype"].tolist() == ["float16"]
    with pytest.warns(mxinspect.MxinspectWarning, match="Lost digits"):
        wide = whole.cast("float32", prove=False)
    (got,) = wide.forward(weights.picture_of(SIZE)).outputs
    np.testing.assert_allclose(got, expected, atol=0.02 * np.abs(expected).max())


def test_where_different_nets_fit_the_user_picks(mx, gluoncv, capsys):
    net = weights.seeded(mx, lambda: gluoncv.get_model("resnet50_v1d", classes=2), SIZE)
    net.collect_params().save("named.params")
    assert zoo_finding("named.params").names == ("resnet50_v1d",), "its prefix says which it is"
    net.collect_params().save("weights.params", net.prefix)
    assert zoo_finding().names == ("resnet50_v1c", "resnet50_v1d") and zoo_finding().fix is None
    assert main(["fix", "weights.params", "--unsafe", "-o", "net"]) == 2
    assert "resnet50_v1c and resnet50_v1d" in capsys.readouterr().err
    assert sorted(os.listdir()) == ["named.params", "weights.params"]
    assert main(["fix", "weights.params", "--block", "resnet50_v1d", "-o", "net"]) == 0
    rebuilt = mx.gluon.SymbolBlock.imports("net-symbol.json", "data", "net-0000.params")
    np.testing.assert_allclose(weights.answers(mx, rebuilt, SIZE), weights.answers(mx, net, SIZE), rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("mobilenet0.5", "do not fit mobilenet0.5. The arrays fit mobilenet0.25"),
        ("mobilnet1.0", "is mobilenet1.0 meant"),
    ],
)
def test_a_wrong_name_is_told_the_right_one(mx, name, said):
    mobilenet(mx).save_parameters("weights.params")
    with pytest.raises(WrongCall, match=said):
        mxinspect.load("weights.params", block=name)


def test_without_gluoncv_the_fix_says_what_to_install(mx, gluoncv, monkeypatch):
    weights.seeded(mx, lambda: gluoncv.get_model("cifar_resnet20_v2"), SIZE).save_parameters("weights.params")
    monkeypatch.setattr(sys, "path", sys.path[:-1])
    with pytest.raises(MissingDependency, match="pip install --no-deps gluoncv"):
        mxinspect.load("weights.params").fix(unsafe=True)


def test_the_shipped_fingerprints_are_what_the_script_makes(gluoncv):
    from mxinspect.gluon import make_fingerprints

    shipped = {fingerprint.net: fingerprint for fingerprint in fingerprints.shipped()}
    # GluonCV's GroupNorm reads its input's shape in Python, so these two have no graph.
    assert [net.name for net in make_fingerprints.nets() if net not in shipped] == [
        "resnet50_v1b_gn",
        "resnet101_v1b_gn",
    ]
    for net in list(shipped)[::40]:
        assert make_fingerprints.fingerprint_of(net) == shipped[net]
