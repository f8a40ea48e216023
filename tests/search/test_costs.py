import pytest

from mxinspect.model import Tensor
from mxinspect.search.costs import multiply_adds
from tests.support.checkpoints import model_of

CASES = [
    (lambda S, x: S.Convolution(x, kernel=(3, 3), num_filter=6, num_group=2), (1, 4, 5, 5), 6 * 9 * 2 * 9),
    (lambda S, x: S.Deconvolution(x, kernel=(2, 2), stride=(2, 2), num_filter=3), (1, 4, 5, 5), 100 * 3 * 4),
    (lambda S, x: S.FullyConnected(x, num_hidden=3, flatten=False), (2, 5, 7), 2 * 5 * 7 * 3),
    (lambda S, x: S.dot(x, x, transpose_a=True), (5, 3), 3 * 5 * 3),
    (lambda S, x: S.batch_dot(x, x, transpose_b=True), (2, 5, 3), 2 * 5 * 3 * 5),
]


@pytest.mark.parametrize(("build", "shape", "expected"), CASES)
def test_multiply_adds(mx, build, shape, expected):
    symbol = build(mx.sym, mx.sym.var("data"))
    shapes = {
        Tensor((n,)): found for n, found in enumerate(symbol.get_internals().infer_shape(data=shape)[1])
    }
    assert sum(multiply_adds(model_of(symbol).graph, shapes).values()) == pytest.approx(expected)
