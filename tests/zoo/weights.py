"""Params files as people hold them: saved by stock Gluon from a zoo net, with no graph."""

import warnings

import numpy as np

from mxinspect.gluon.gluoncv_import import gluoncv_importable
from tests.support import gluoncv_zoo


def seeded(mx, make, picture, gain=4):
    """The net that `make()` gives, with values that keep its activations near 1."""
    with warnings.catch_warnings(), gluoncv_importable():
        warnings.simplefilter("ignore")
        net = make()
        symbol = mx.sym.Group(list(gluoncv_zoo.flat(net(mx.sym.var("data")))))
    shapes, _, aux_shapes = symbol.infer_shape(data=(1, 3, *picture))
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    inferred, random = dict(zip(names, shapes + aux_shapes, strict=True)), np.random.default_rng(0)
    for name, parameter in net.collect_params().items():
        values = gluoncv_zoo.seeded_values(mx, parameter, inferred.get(name, parameter.shape), gain, random)
        parameter._load_init(mx.nd.array(values), mx.cpu())
    return net


def picture_of(size):
    return np.random.RandomState(0).randn(1, 3, *size).astype("float32")


def answers(mx, net, size):
    return [x.asnumpy() for x in gluoncv_zoo.flat(net(mx.nd.array(picture_of(size))))]
