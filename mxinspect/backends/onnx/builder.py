"""What an operator's function writes its ONNX nodes with."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mxinspect.backends.onnx import constant_folding
from mxinspect.backends.onnx.run_time_sizes import RunTimeSizes
from mxinspect.backends.onnx.values import Body, NeedsFixedSize, Size, Sizes, Step, Value
from mxinspect.model import Array, NodeId, dtypes
from mxinspect.ops.shapes.sizes import Formula, stretched

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A number takes the dtype of the Values beside it. A list of sizes is an int64 vector, and None is left out.
Operand = Value | float | Formula | Sequence[Size | Value] | None

_TESTS = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf"}
_INDICES = {"Shape", "Size", "ArgMax", "ArgMin", "NonZero", "NonMaxSuppression"}
_BROADCASTS = _TESTS | {*"Add And Div Max Min Mod Mul Or Pow Sub Sum Where Xor".split()}  # noqa: SIM905
_KEEP_SHAPE = """Abs Acos Acosh Asin Asinh Atan Atanh BatchNormalization Cast Ceil Clip Cos Cosh CumSum Elu
    Erf Exp Floor HardSigmoid Identity LeakyRelu Log LogSoftmax Neg Not Reciprocal Relu Round Sigmoid Sign Sin
    Sinh Softmax Softplus Sqrt Tan Tanh"""
_KEEPS_SHAPE = frozenset(_KEEP_SHAPE.split())
_SMALL = 64  # constants of up to this many values are written once, however often they are asked for


class Builder:
    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.steps: list[Step] = []
        self.origin: NodeId = ()  # the node that is being written
        self.output_shapes: Sequence[Sizes | None] = ()  # of that node, as inferred
        self.run_time = RunTimeSizes(self, ChainMap(), ChainMap())
        self._constants: dict[Any, Value] = {}

    # ---- nodes

    def add(
        self,
        op: str,
        /,
        *inputs: Operand,
        dtype: str | None = None,
        shape: Sequence[Size] | None = None,
        **attrs: Any,
    ) -> Value:
        """A node with one output. Attributes that are None are left out.

        Its dtype is that of its first input (Where: its second), bool for a test and int64 for an index.
        """
        values = self._values(op, inputs)
        if dtype is None:
            dtype = "bool" if op in _TESTS else "int64" if op in _INDICES else _data_dtype(op, values)
        sizes = _usual_shape(op, values) if shape is None else tuple(shape)
        return self._step(op, values, [Value(self, dtype, sizes)], attrs)[0]

    def add_many(self, op: str, /, *inputs: Operand, dtypes: Iterable[str], **attrs: Any) -> list[Value]:
        """A node with an output for each of `dtypes`."""
        return self._step(op, self._values(op, inputs), [Value(self, dtype) for dtype in dtypes], attrs)

    def body(
        self, function: Callable[..., Sequence[Value]], *inputs: tuple[str, Sequence[Size] | None]
    ) -> Body:
        """The attribute of a Loop, If or Scan: what `function` writes, given a Value for each (dtype, shape).

        It may read any Value from outside. What it makes must not be used outside.
        """
        outside = self.steps, self.run_time
        self.steps, self.run_time = [], self.run_time.inside()
        try:
            values = [Value(self, dtype, None if shape is None else tuple(shape)) for dtype, shape in inputs]
            # A body's output must be its own, and cannot be given twice.
            outputs = [self.add("Identity", output) for output in function(*values)]
            return Body(values, self.steps, outputs)
        finally:
            self.steps, self.run_time = outside

    def _step(
        self, op: str, inputs: Sequence[Value | None], outputs: list[Value], attrs: dict[str, Any]
    ) -> list[Value]:
        given = {name: value for name, value in attrs.items() if value is not None}
        while inputs and inputs[-1] is None:  # ONNX Runtime does not optimise a Conv whose bias is ""
            inputs = inputs[:-1]
        step = Step(op, tuple(inputs), tuple(outputs), given, self.origin)
        self.steps.append(step)
        for output in outputs:
            output.step = step
        return outputs

    def _values(self, op: str, inputs: Sequence[Operand]) -> list[Value | None]:
        def value(x: Operand) -> Value | None:
            if x is None or isinstance(x, Value):
                return x
            if isinstance(x, Sequence):
                return self.sizes(x)
            dtype = _data_dtype(op, inputs)
            return self.size(x).to(dtype) if isinstance(x, Formula) else self.constant(x, dtype)

        return [value(x) for x in inputs]

    # ---- constants

    def constant(self, values: Any, dtype: str) -> Value:
        """Of a number, nested lists or an array. A float beyond the dtype's range becomes inf."""
        import numpy as np

        with np.errstate(over="ignore", invalid="ignore"):
            held = np.asarray(values).astype(dtypes.to_numpy(dtype), order="C", copy=False)
        value = Value(self, dtype, held.shape, Array.of("", held))
        if held.size > _SMALL:
            return value
        return self._constants.setdefault((dtype, held.shape, held.tobytes()), value)

    def full(self, shape: Sequence[Size | Value] | Value, fill: float, dtype: str) -> Value:
        known = None if isinstance(shape, Value) else _plain(shape)
        return self.add("Expand", self.constant(fill, dtype), shape, shape=known)

    def known(self, x: Value) -> NDArray[Any] | None:
        """Its values, if it is a weight or a constant, or is made by only moving such values about."""
        return constant_folding.known(x)

    def folded(self, x: Value) -> Value:
        """`x` as one saved array if it is `known`, and else `x`: rearranges weights at export time."""
        if x.array is not None or not constant_folding.is_known(x):
            return x
        recipe = constant_folding.recipe(x)
        if recipe not in self._constants:  # the steps of an unrolled loop share their weights
            array = constant_folding.as_array(x)
            value = Value(self, x.dtype, array.shape, array)
            value.name = constant_folding.first_weight(x)
            self._constants[recipe] = value
        return self._constants[recipe]

    # ---- sizes

    def fixed(self, size: Size) -> int:
        """For a size that must be a number. An export then fixes the input sizes that it depends on."""
        if isinstance(size, Formula):
            raise NeedsFixedSize(size)
        return size

    def size(self, size: Size) -> Value:
        """An int64 scalar."""
        if not isinstance(size, Formula):
            return self.constant(size, "int64")
        vector = self.run_time.vector(size)
        return self.run_time.once(("scalar", size), lambda: self.add("Squeeze", vector, [0], shape=()))

    def sizes(self, sizes: Sequence[Size | Value]) -> Value:
        """An int64 vector: a constant where all are numbers. A Value among them is an int64 vector itself."""
        parts: list[Value | list[int]] = []
        for size in sizes:
            if isinstance(size, Formula | Value):
                parts.append(size if isinstance(size, Value) else self.run_time.vector(size))
            elif parts and isinstance(parts[-1], list):
                parts[-1].append(size)
            else:
                parts.append([size])
        vectors = [x if isinstance(x, Value) else self.constant(x, "int64") for x in parts or [[]]]
        if len(vectors) == 1:
            return vectors[0]
        return self.run_time.once(tuple(vectors), lambda: self.add("Concat", *vectors, axis=0))

    def arange(self, count: Size, dtype: str = "int64") -> Value:
        if not isinstance(count, Formula) and count <= _SMALL:
            return self.constant(range(count), dtype)
        bounds = [self.size(bound) for bound in (0, count, 1)]
        return self.run_time.once(("range", count), lambda: self.add("Range", *bounds, shape=[count])).to(
            dtype
        )

    # ---- nodes whose form depends on the opset or on what is known, and whose shape is kept track of

    def reshape(self, x: Value, shape: Sequence[Size]) -> Value:
        """With no arithmetic at run time if 0 ("as it is") and one -1 can stand for the free sizes."""
        if x.sizes == tuple(shape):
            return x
        if 0 in shape:
            return self.add("Reshape", x, shape, allowzero=1, shape=shape)
        before = x.sizes or ()
        wanted = [
            0 if isinstance(size, Formula) and before[axis : axis + 1] == (size,) else size
            for axis, size in enumerate(shape)
        ]
        free = [(not size.alone, axis) for axis, size in enumerate(wanted) if isinstance(size, Formula)]
        if free and -1 not in wanted:
            wanted[max(free)[1]] = -1  # rather one that takes arithmetic than one that can be looked up
        return self.add("Reshape", x, wanted, shape=None if -1 in shape else shape)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return x
        return self.add("Transpose", x, perm=list(order), shape=x.sizes and [x.sizes[axis] for axis in order])

    def move_axis(self, x: Value, source: int, target: int) -> Value:
        order = list(range(x.ndim))
        order.insert(target % x.ndim, order.pop(source))
        return self.transpose(x, order)

    def unsqueeze(self, x: Value, axes: Sequence[int]) -> Value:
        """`axes` are places in the result."""
        if not axes:
            return x
        shape = None if x.sizes is None else list(x.sizes)
        if shape is not None:
            for axis in sorted(axis % (x.ndim + len(axes)) for axis in axes):
                shape.insert(axis, 1)
        return self.add("Unsqueeze", x, list(axes), shape=shape)

    def squeeze(self, x: Value, axes: Sequence[int]) -> Value:
        return self.add("Squeeze", x, list(axes), shape=_reduced(x, axes, False)) if axes else x

    def narrow(self, x: Value, axis: int, start: Size, length: Size) -> Value:
        if start == 0 and length == x.shape[axis]:
            return x
        shape = list(x.shape)
        shape[axis] = length
        return self.add("Slice", x, [start], [start + length], [axis], shape=shape)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        if len(parts) == 1:
            return parts[0]
        shape = None if any(part.sizes is None for part in parts) else list(parts[0].shape)
        if shape is not None:
            shape[axis] = sum(part.shape[axis] for part in parts)
        return self.add("Concat", *parts, axis=axis, shape=shape)

    def reduce(self, op: str, x: Value, axes: Sequence[int], keepdims: bool = False) -> Value:
        """`op` is such as "ReduceMean". No axes is no reduction."""
        if not axes:
            return x
        shape = _reduced(x, axes, keepdims)
        if op == "ReduceSum" or self.opset >= 18:
            return self.add(op, x, list(axes), keepdims=int(keepdims), shape=shape)
        return self.add(op, x, axes=list(axes), keepdims=int(keepdims), shape=shape)


def _data_dtype(op: str, inputs: Sequence[Operand]) -> str:
    return next(x.dtype for x in (inputs[1:] if op == "Where" else inputs) if isinstance(x, Value))


def _plain(sizes: Sequence[Size | Value]) -> Sizes | None:
    plain = tuple(size for size in sizes if not isinstance(size, Value))
    return plain if len(plain) == len(sizes) else None


def _usual_shape(op: str, inputs: Sequence[Value | None]) -> Sizes | None:
    if op in _KEEPS_SHAPE and inputs[0]:
        return inputs[0].sizes
    shapes = [x.sizes for x in inputs if x and x.sizes is not None]
    if op not in _BROADCASTS or len(shapes) < len(inputs):
        return None
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    return tuple(stretched(*sizes) for sizes in zip(*padded, strict=True))


def _reduced(x: Value, axes: Sequence[int], keepdims: bool) -> list[Size] | None:
    if x.sizes is None:
        return None
    gone = {axis % x.ndim for axis in axes}
    return [1 if axis in gone else size for axis, size in enumerate(x.sizes) if keepdims or axis not in gone]
