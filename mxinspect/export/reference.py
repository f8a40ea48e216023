"""What an export is held to: the model computed wide, on another engine than the export's own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from mxinspect import ops, running
from mxinspect.backends.interface import Feeds
from mxinspect.backends.registry import backends
from mxinspect.compare.batches import Batch, Batches, with_inputs_of, without_values
from mxinspect.compare.measure import Outputs, error_between
from mxinspect.compare.programs import ModelProgram, completed, computed_wide
from mxinspect.compare.tolerances import TOLERANCES
from mxinspect.compare.trial_inputs import feeds_for
from mxinspect.errors import MissingDependency, RunFailed
from mxinspect.export.preparing import Prepared
from mxinspect.model import Model
from mxinspect.progress import Progress
from mxinspect.running import Runtime
from mxinspect.text import error_text
from mxinspect.transforms.draws import has_draws

Result = TypeVar("Result")

SECONDS = 3600  # for all the runs of one side


class Reference:
    """Use it in a `with` block. It starts at once, on a thread, so that the two sides run side by side.

    Call `started` before anything else. `own_engine` runs the export, and is the last resort if `may_share`.
    """

    def __init__(
        self, prepared: Prepared, batches: Batches, own_engine: str, may_share: bool, progress: Progress
    ) -> None:
        self.prepared, self.batches, self._progress = prepared, batches, progress
        self._engines = [name for name in backends() if name != own_engine]
        self._independent = [backends()[name].framework for name in self._engines]
        self._engines += [own_engine] if may_share else []
        repaired, portable = (x.require_graph("An export") for x in (prepared.repaired, prepared.portable))
        self._is_quantized = any(ops.has(node, ops.QUANTIZED) for _, node in repaired.walk())
        # The untouched graph is the better witness. But int8 rounds each activation, and a loss needs labels.
        self._runs_untouched = not self._is_quantized and len(repaired.heads) == len(portable.heads)
        self.failures: list[str] = []  # of the engines that were passed over

    def __enter__(self) -> Self:
        self._quiet, self._sessions, self._thread = Progress(), ExitStack(), ThreadPoolExecutor(1)
        self._starting = self._thread.submit(self._start)
        return self

    def __exit__(self, *exception: object) -> None:
        self._quiet.cancel()
        self._thread.shutdown()
        self._sessions.close()

    def started(self) -> bool:
        """Whether an engine has run the example."""
        return self.result(self._starting)

    def submit(self, function: Callable[..., Result], *args: Any) -> Future[Result]:
        return self._thread.submit(function, *args)

    def result(self, future: Future[Result]) -> Result:
        while not wait([future], timeout=0.05).done:
            self._progress.report()
        return future.result()

    @property
    def label(self) -> str:
        label = self.program.session.label
        return f"{label}, on the dequantized graph" if self._is_quantized else label

    @property
    def what_is_missing(self) -> str:
        """A sentence, for when no independent engine ran."""
        install = f"No reference was installed to compare it with: {' or '.join(self._independent)} would do."
        return " ".join(self.failures) or install

    def _start(self) -> bool:
        prepared = self.prepared
        portable = computed_wide(prepared.portable)
        is_same = prepared.repaired.graph is prepared.portable.graph or not self._runs_untouched
        untouched = portable if is_same else computed_wide(prepared.repaired)
        self.example, is_scaled = with_inputs_of(portable, self.batches.example), False
        for engine in self._engines:
            try:
                session = running.session(engine, "cpu", timeout=SECONDS, progress=self._quiet)
            except MissingDependency:
                continue
            with ExitStack() as attempt:
                try:
                    attempt.enter_context(session)
                    if not is_scaled:
                        self.batches.scale(session, portable)
                        self.example, is_scaled = with_inputs_of(portable, self.batches.example), True
                    self.layers = ModelProgram(session, self.example)  # it has the export's nodes
                    self.program = self.layers if is_same else ModelProgram(session, untouched)
                    values = {
                        name: x.values for name, x in self.example.inputs.items() if x.values is not None
                    }
                    self.first_outputs = self.program.run(feeds_for(self.example, Batch(0, values)))
                except RunFailed as error:
                    self.failures.append(f"{session.label} cannot run the original. {error}")
                    continue
                self._sessions.push(attempt.pop_all())
                return True
        return False

    def where_stock_differs(self, feeds: Feeds, tolerance: float) -> list[str]:
        """People will compare with stock MXNet for themselves, and would blame the export."""
        try:
            return list(self._stock_differences(feeds, tolerance))
        except RunFailed:  # stock MXNet cannot run it that way, so nobody will compare with that
            return []

    def _stock_differences(self, feeds: Feeds, tolerance: float) -> Iterator[str]:
        session, graph, expected = self.program.session, self.layers.graph, self.first_outputs
        if session.engine != "mxnet":
            return
        nodes = [graph.nodes[index] for index in graph.visiting_order()]

        def has(trait: str) -> bool:
            return any(ops.has(node, trait) for node in nodes)

        if regions := [node.inputs[1] for node in nodes if ops.has(node, ops.SKIPS_REGIONS)]:
            if any((rows[:, 0] <= -1).any() for rows in self.layers.trace(feeds, regions).values()):
                yield (
                    "Stock MXNet on a CPU leaves the masked regions of ROIAlign unwritten, and so gives "
                    "noise. The reference and the export give zeros there."
                )
        elif self._is_quantized:
            gap = error_between(expected, ModelProgram(session, self.prepared.repaired).run(feeds))
            yield f"MXNet's int8 run rounds each activation, and differs by {error_text(gap)}."
        # The fault is in the fusion of convolutions.
        elif has(ops.CONVOLUTION) and not (has(ops.RANKS) or has_draws(graph)):
            self.program.close()
            gap = error_between(session.call(_run_fused, without_values(self.program.model), feeds), expected)
            if gap > max(tolerance, TOLERANCES["float32"]):
                yield (
                    f"Stock MXNet's Module and bind fuse this graph, and are then off by {error_text(gap)}. "
                    "The export agrees with Gluon, and with those two under MXNET_SUBGRAPH_BACKEND=NONE."
                )


def _run_fused(runtime: Runtime, model: Model, feeds: Feeds) -> Outputs:
    from mxinspect.backends.mxnet.fused import run_as_bound

    return run_as_bound(model, completed(runtime, model, feeds))
