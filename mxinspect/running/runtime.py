"""What a job finds in the worker: an engine, a device, and the steps that every job shares."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mxinspect import checks
from mxinspect.backends import registry
from mxinspect.backends.interface import Engine, NodeFailed
from mxinspect.backends.rewritten_program import RewrittenProgram
from mxinspect.backends.wording import node_text
from mxinspect.errors import CannotRepair, RunFailed
from mxinspect.inference.caching import cached_by_model
from mxinspect.inference.inputs.guessing import guess_shapes
from mxinspect.model import Graph, InputSpec, Model, NodeId
from mxinspect.progress import Progress
from mxinspect.running.feeding import make_feeds, with_usable_dtypes
from mxinspect.running.program_cache import ProgramCache
from mxinspect.running.real_operators import RealOperators, needs_real_operators
from mxinspect.text import counted, printable
from mxinspect.transforms.dequantizing import can_dequantize, to_plain_floats
from mxinspect.transforms.draws import has_draws
from mxinspect.transforms.fixed_draws import with_fixed_draws
from mxinspect.transforms.passes import Rewritten
from mxinspect.transforms.portability import PASSES

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Runtime:
    def __init__(self, engine_name: str, reply: Callable[[str, Any], None]) -> None:
        self._engine_name, self._reply = engine_name, reply
        self.progress = Progress(lambda message, share: reply("progress", (message, share)))
        self._programs = ProgramCache[RewrittenProgram]()  # these outlive a session
        self._real_operators: RealOperators | None = None
        self.reset("cpu")

    def release(self) -> bool:
        """Ends a session. False if the worker has run the user's code, and so must not serve another."""
        self.reset("cpu")
        return self._real_operators is None

    def reset(self, device: str) -> None:
        self.device = device
        self.state: dict[Any, Any] = {}  # a job's own, kept between the calls of one session

    @cached_property
    def engine(self) -> Engine:
        return registry.start(self._engine_name)

    def step(self, node: NodeId) -> None:
        """Record the node that runs next, so that a crash can name it."""
        self._reply("step", node)

    @property
    def framework(self) -> str:
        return registry.backends()[self._engine_name].framework

    def rewritten(self, model: Model, *, real_draws: bool = False) -> Rewritten:
        """What this engine runs for the model: the model itself, or else after as few passes as it takes.

        Raises NodeFailed if that still has a node that the engine does not support.
        """
        graph = model.require_graph("Running")
        rewritten = Rewritten(model) if real_draws else with_fixed_draws(model)
        unsupported = self.engine.unsupported(rewritten.model.require_graph("Running"), self.device)
        for apply in () if registry.backends()[self._engine_name].runs_quantized else PASSES:
            if unsupported:
                with _failing_the_run():
                    rewritten = rewritten.then(apply)
                unsupported = self.engine.unsupported(rewritten.model.require_graph("Running"), self.device)
        self._refuse(graph, {rewritten.origin(node): reason for node, reason in unsupported.items()})
        return rewritten

    def require_support(self, graph: Graph, *, may_rewrite: bool = True) -> None:
        if may_rewrite:
            self.rewritten(Model(graph))
        else:
            self._refuse(graph, self.engine.unsupported(graph, self.device))

    def _refuse(self, graph: Graph, unsupported: Mapping[NodeId, str]) -> None:
        for node, reason in unsupported.items():
            text = f"{self.framework} cannot run {node_text(graph, node)}: {reason.rstrip('.')}."
            if others := len(unsupported) - 1:
                text += f" The same goes for {counted(others, 'other node')}."
            raise NodeFailed(node, printable(text))

    def load(self, model: Model, *, real_draws: bool = False) -> RewrittenProgram:
        """The model on the device. Its failures name their node. On a CPU it may be loaded already.

        Every program makes the same draws, so that any two can be compared, unless `real_draws` is asked for.
        """
        if real_draws and has_draws(model.require_graph("Running")):
            return self._load(model, real_draws=True)
        return self._programs.get(model, self._load) if self.device == "cpu" else self._load(model)

    def _load(self, model: Model, real_draws: bool = False) -> RewrittenProgram:
        model = runnable(with_usable_dtypes(model))
        rewritten = self.rewritten(model, real_draws=real_draws)
        self.dequantized(Model(model.graph))  # which refuses ranges among the outputs
        real = self._registered(model)
        program = _NamingProgram(model, rewritten, lambda x: self.engine.load(x, self.device))
        program.real_operators = real
        return program

    def _registered(self, model: Model) -> RealOperators | None:
        """The user's Custom operators, if the model needs them."""
        if self._engine_name != "mxnet" or not model.supplied or not needs_real_operators(model):
            return None
        if not self._real_operators or self._real_operators.supplied.path != model.supplied.path:
            self._real_operators = RealOperators(model.supplied, self._abort)
        return self._real_operators

    def _abort(self, error: Exception) -> None:
        self._reply("error", error)
        os._exit(1)

    def dequantizes(self, graph: Graph) -> bool:
        """Whether this engine gets the graph's quantized and fused nodes as plain float ones."""
        if registry.backends()[self._engine_name].runs_quantized or not can_dequantize(graph):
            return False
        return bool(self.engine.unsupported(graph, self.device))

    def dequantized(self, model: Model) -> Rewritten | None:
        """The model in plain float operators, if this engine needs that. It keeps all of its outputs."""
        if not self.dequantizes(model.require_graph("Running")):
            return None
        with _failing_the_run():
            plain = to_plain_floats(model)
        if len(plain.model.require_graph("Running").heads) != len(model.require_graph("Running").heads):
            raise RunFailed(
                f"{self.framework} cannot give the ranges of quantized tensors, which are among this graph's "
                "outputs. `cast --dequantize` drops them."
            )
        return plain

    def feeds(
        self,
        model: Model,
        seed: int = 0,
        values: Mapping[str, NDArray[Any]] | None = None,
        notes: list[str] | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Every input: `values` and the model's own as the graph needs them, and the rest made up."""
        specs = {name: InputSpec(x.shape, x.dtype.name, x) for name, x in (values or {}).items()}
        given = model._replace(inputs={**model.inputs, **specs})
        if real := self._registered(given):
            given = real.with_input_shapes(given)
        # A batch's dtypes are not facts about the graph, which `load` sees without them.
        usable, shapes = with_usable_dtypes(model), guess_shapes(given)
        return make_feeds(usable, given.inputs, shapes, seed, [] if notes is None else notes)


def runnable(model: Model) -> Model:
    """`checks.runnable`, which most models pass unchanged, and then need not be checked again."""
    return model if _needs_no_fix(model) else checks.runnable(model)


@cached_by_model
def _needs_no_fix(model: Model) -> bool:
    return checks.runnable(model) is model


@contextmanager
def _failing_the_run() -> Iterator[None]:
    try:
        yield
    except CannotRepair as error:
        raise RunFailed(str(error)) from error


class _NamingProgram(RewrittenProgram):
    real_operators: RealOperators | None = None

    def failure(self, node: NodeId, cause: str) -> NodeFailed:
        cause = (self.real_operators and self.real_operators.take_failure()) or cause
        return NodeFailed(node, printable(f"{node_text(self.graph, node)} failed: {cause}"))
