"""Runs an ONNX file as its owner would: nothing here knows the checkpoint that it came from."""

from __future__ import annotations

import math
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mxinspect.backends.exported_file import Port
from mxinspect.backends.interface import Feeds
from mxinspect.errors import RunFailed, UnreadableFile
from mxinspect.text import printable

if TYPE_CHECKING:
    from numpy.typing import NDArray

_DTYPES = {"float": "float32", "double": "float64"}
_LEAST_WEIGHTS = 16  # fewer values are a zero point or a constant


def check(target: str) -> None:
    """onnx's full checker, which needs no ONNX Runtime. Raises RunFailed."""
    import onnx

    try:
        onnx.checker.check_model(target, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise RunFailed(
            printable(f"onnx's checker refuses the file: {' '.join(str(error).split())}")
        ) from error


def stated_shapes(target: str) -> dict[str, tuple[int, ...]]:
    """Of each input, with 0 for a dynamic axis."""
    graph = _without_external_weights(target).graph
    weights = {x.name for x in graph.initializer}
    inputs = (x for x in graph.input if x.name not in weights)
    return {x.name: tuple(max(size.dim_value, 0) for size in x.type.tensor_type.shape.dim) for x in inputs}


def _without_external_weights(target: str) -> Any:
    import onnx

    try:
        return onnx.load(target, load_external_data=False)
    except Exception as error:  # protobuf's errors have no base class in onnx
        raise UnreadableFile(target, f"it cannot be read as ONNX ({error}).") from None


def open_export(target: str) -> OnnxFile:
    return OnnxFile(target)


class OnnxFile:
    def __init__(self, target: str) -> None:
        from mxinspect.backends.onnx import sessions

        self._target, self._sessions, self._has_fixed_draws = target, sessions, False
        with sessions.calling():
            self._session = sessions.session(target)
        self.inputs = {each.name: _port(each) for each in self._session.get_inputs()}

    def fix_draws(self) -> None:
        self._has_fixed_draws = True
        with self._sessions.calling():
            self._session = self._sessions.session(self._model().SerializeToString())

    def _model(self) -> Any:
        import onnx

        from mxinspect.backends.onnx.fixed_draws import fix_draws

        model = onnx.load(self._target)
        if self._has_fixed_draws:
            fix_draws(model.graph, next(x.version for x in model.opset_import if x.domain in ("", "ai.onnx")))
        return model

    def __call__(self, feeds: Feeds) -> list[NDArray[Any]]:
        with self._sessions.calling():
            return list(self._session.run(None, dict(feeds)))

    @cached_property
    def dtypes(self) -> set[str]:
        import onnx

        weights = _without_external_weights(self._target).graph.initializer
        kinds = {x.data_type for x in weights if math.prod(x.dims) >= _LEAST_WEIGHTS}
        return {
            _DTYPES.get(name, name) for name in (onnx.TensorProto.DataType.Name(x).lower() for x in kinds)
        }

    def trace(self, feeds: Feeds, names: Collection[str]) -> dict[str, NDArray[Any]]:
        import onnx

        with self._sessions.calling():
            model = self._model()
            found = [name for node in model.graph.node for name in node.output if name in names]
            if not found:
                return {}
            del model.graph.output[:]
            model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in found)
            session = self._sessions.session(model.SerializeToString(), optimised=False)
            return dict(zip(found, session.run(found, dict(feeds)), strict=True))


def _port(described: Any) -> Port:
    dtype = described.type.removeprefix("tensor(").removesuffix(")")
    shape = tuple(size if isinstance(size, int) else size or "?" for size in described.shape)
    return Port(_DTYPES.get(dtype, dtype), shape or None)
