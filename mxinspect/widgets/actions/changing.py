"""The buttons that lead to another checkpoint, and those that plan or measure a cast."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from mxinspect.errors import CannotRepair, MxinspectError, WrongCall
from mxinspect.model.model import Pin
from mxinspect.widgets import screen
from mxinspect.widgets.actions.click import FALSE, Click
from mxinspect.widgets.calls import Call, Named
from mxinspect.widgets.history import Result, Snapshot

if TYPE_CHECKING:
    from mxinspect.casting import Plan


class Changing(Click):
    def set_input(self, name: str, shape: str, dtype: str) -> None:
        snapshot = self.snapshot
        call = Call(snapshot.ckpt, "with_inputs", {name: ":".join(filter(None, [shape.strip(), dtype]))})
        others = {other: text for other, text in snapshot.refused_shapes.items() if other != name}
        try:
            after = snapshot.then(call.make(), f"the change to {name}", f"ckpt = {call}")
        except MxinspectError:
            snapshot.refused_shapes = others | {name: shape}
            self.workbench.show_current()
            raise
        after.saved, after.refused_shapes, snapshot.refused_shapes = snapshot.saved, others, {}
        self._push(after)

    def fix(self, code: str | None = None, unsafe: bool = False) -> None:
        snapshot = self.snapshot
        call = Call(snapshot.ckpt, "fix", unsafe=unsafe, codes=code and [code])
        after = snapshot.then(call.make(self.progress), "the fix", f"ckpt = {call}")
        after.is_scanned = True  # a fix ends with a full check
        if done := after.model.applied[len(snapshot.model.applied) :]:
            self._push(after)
            self._tell("ok", "Applied: " + " ".join(dict.fromkeys(each.description for each in done)))
        else:
            self._tell("note", "There is nothing more to fix.")

    def add_operators(self) -> None:
        snapshot = self.snapshot
        if not (path := self._file("operators")):
            raise WrongCall("Name the Python file that has your operators.")
        if snapshot.is_cast:
            raise WrongCall("Operators come before a cast. Undo the cast first.")
        call = Call(snapshot.ckpt, "with_operators", path)
        after = snapshot.then(call.make(self.progress), "the file of operators", f"ckpt = {call}")
        self._push(after)
        snapshot.source.origin.add_files([path])
        done = after.model.applied[len(snapshot.model.applied) :]
        self._tell(
            "ok", " ".join(each.description for each in done) or f"Runs now use the operators in {path}."
        )

    def cut(self, outputs: list[str], start: list[str]) -> None:
        self._transform(
            Call(self.snapshot.ckpt, "cut", outputs=outputs or None, start=start or None), "the cut", "cut"
        )

    def end_at(self, version: int, node: list[int]) -> None:
        self.cut([self._node_name(version, node)], [])

    def start_at(self, version: int, node: list[int]) -> None:
        self.cut([], [self._node_name(version, node)])

    def dequantize(self) -> None:
        self._transform(Call(self.snapshot.ckpt, "dequantize"), "dequantizing", "float")

    def _transform(self, call: Call, label: str, suffix: str) -> None:
        from mxinspect.casting.lineage import node_keys

        snapshot = self.snapshot
        after = snapshot.then(call.make(), label, f"ckpt = {call}")
        after.suffix = suffix
        # A pin tells nodes of one name apart by their order, which this may have changed.
        was, kept = (Counter(key[:2] for key in node_keys(x.model.graph).values()) for x in (snapshot, after))
        pins = (
            pin._replace(nodes=tuple(x for x in pin.nodes if kept[x[:2]] == was[x[:2]]))
            for pin in snapshot.pins
        )
        after.pins = tuple(pin for pin in pins if pin.nodes)
        self._push(after)
        done = after.model.applied[len(snapshot.model.applied) :]
        self._tell("ok", " ".join(each.description for each in done) or "Nothing changed.")

    def pin(self, version: int, label: str, nodes: list[list[int]], dtype: str) -> None:
        """`nodes` are places in the graph of this `version`. No `dtype` unpins them. A later pin wins."""
        from mxinspect.casting.lineage import node_keys

        snapshot, clicked = self.snapshot, self.workbench.history.find(version)
        if clicked is None or clicked.source is not snapshot.source:
            raise WrongCall("Another checkpoint has been opened since that click.")
        known = node_keys(clicked.model.graph)
        keys = tuple(known[tuple(node)] for node in nodes if tuple(node) in known)
        if not keys:
            raise WrongCall(f"{label} was put in by the cast, or no output needs it. Pin a layer beside it.")
        others = tuple(pin for pin in snapshot.pins if set(pin.nodes) != set(keys))
        self._set_pins((*others, Pin(label, keys, dtype)) if dtype else others)

    def unpin(self, pin: dict[str, Any] | None = None) -> None:
        """One entry of the list on screen, or all."""
        listed_now = zip(self.snapshot.pins, screen.plain(screen.pins(self.snapshot)), strict=True)
        self._set_pins(tuple(each for each, entry in listed_now if pin not in (None, entry)))

    def _set_pins(self, pins: tuple[Pin, ...]) -> None:
        self.snapshot.pins = pins
        if (plan := self.snapshot.results.get("plan")) and plan.shown["preview"]:  # it had the old pins
            self.workbench.put(self.snapshot, plan=None)
        self.workbench.put_facts(self.snapshot, pins=screen.pins(self.snapshot))

    def _planning(self, **options: Any) -> Call:
        """Each cast and search starts from the arrays before any cast, and from the user's pins alone."""
        from mxinspect.casting.lineage import pin_argument

        start, dtype = self.snapshot.uncast, self._setting("dtype")
        pin = pin_argument(start.value.check(quick=True).model.graph, self.snapshot.pins)
        return Call(start, "plan", dtype, pin=pin or None, keep_io=self._setting("keep_io"), **options)

    def preview(self) -> None:
        snapshot = self.snapshot
        with self.workbench.replacing(snapshot, "plan"):
            call = self._planning(prove=FALSE)
            plan = call.make(self.progress)
        result = Result(
            screen.preview(plan, snapshot), self.origin, table=screen.plan_table(plan, snapshot.model)
        )
        self.workbench.put(snapshot, f"print({call})", plan=result)

    def cast(self) -> None:
        snapshot = self.snapshot
        call = self._planning(**self._cast_proof_options())
        plan = call.make(self.progress)
        if plan.changes:
            self._push(self._after_cast(call, plan, f"the cast to {plan.dtype}"))
        elif snapshot.is_cast:
            uncast = snapshot.uncast
            self._push(snapshot.then(uncast.value, f"the return to {plan.dtype}", f"ckpt = {uncast}"))
            self._tell("ok", "These are the arrays from before any cast again.")
        else:
            self._tell("note", plan.summary)

    def _cast_proof_options(self) -> dict[str, Any]:
        if not self._setting("prove_cast"):
            return {"prove": FALSE}
        options = self._labelled_inputs()
        # A cast that narrows nothing runs nothing, and `plan` would refuse pictures and labels for it.
        if any(options.values()) and not self._planning(prove=FALSE).make(self.progress).narrowed:
            return {}
        return options

    def search(self) -> None:
        from mxinspect.search.proven_plan import ProvenPlan

        with self.workbench.replacing(self.snapshot, "comparison"):
            options = {"tolerance": self._number("tolerance"), **self._labelled_inputs(), **self._device()}
            call = self._planning(**options)
            plan = call.make(self.progress)
            if not isinstance(plan, ProvenPlan):  # Cast would apply it, but this button promises a safe one
                raise CannotRepair(plan.doubt or f"Nothing can be narrowed to {plan.dtype}.")
            measured = plan.measure(progress=self.progress)
        after = self._after_cast(call, plan, f"the safe cast to {plan.dtype}")
        after.code = after.code.then("print(plan.comparison)")
        shown, table = screen.comparison(measured, plan), screen.layer_table(measured)
        after.results["comparison"] = Result(shown, self.origin, table=table)
        self._push(after)

    def _after_cast(self, planning: Call, plan: Plan, label: str) -> Snapshot:
        call = Call(self.snapshot.uncast, "cast", Named("plan", plan))
        after = self.snapshot.then(call.make(), label, f"plan = {planning}", f"ckpt = {call}")
        after.results["plan"] = self._result(screen.cast(plan), table=screen.plan_table(plan, after.model))
        return after

    def compare(self) -> None:
        snapshot = self.snapshot
        with self.workbench.replacing(snapshot, "comparison"):
            options = {"tolerance": self._number("tolerance"), **self._labelled_inputs(), **self._device()}
            call = Call(snapshot.uncast, "compare", snapshot.ckpt, **options)
            found = call.make(self.progress)
        result = self._result(screen.comparison(found), found, screen.layer_table(found))
        self.workbench.put(snapshot, f"comparison = {call}", "print(comparison)", comparison=result)
