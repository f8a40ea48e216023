"""The catalogue of operators, and `define`, which adds them to it.

`signature.py` has the notation of ports, and `attribute_types.py` that of attributes. A port or a trait may
end in a condition on an attribute: `[use_length]`, `[!no_bias]`, `[mode=lstm|gru]` or `[bin_cnt=None]`.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any, NoReturn

from mxinspect.model import Edge, Node
from mxinspect.model.dtypes import FLOATS
from mxinspect.ops.attribute_types import Attribute, BadAttribute, parse_attributes
from mxinspect.ops.shapes.call import Rule
from mxinspect.ops.signature import Signature, conditional, fitted, parse_ports

OPERATORS: dict[str, "Operator"] = {}  # under their aliases too

# Above any real node; it keeps a damaged `num_outputs` from exhausting memory.
MOST_OUTPUTS = 100_000

# A damaged `num_args` may ask for any number of inputs. No more than these are named past the last one.
_MOST_MISSING = 32

# Hints for training and placement. An operator's parser takes them only if they are spelled __like_this__.
HINTS = ("ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage")


class Operator:
    """One operator's description. Its notations are parsed on first use, which keeps importing quick."""

    def __init__(
        self,
        spellings: str,
        ports: str | Callable[[Node], Signature] | None,
        attributes: str,
        *,
        shape: Rule | None = None,
        traits: str = "",
        formula: str = "",
        kernels: tuple[str, ...] = FLOATS,
        at_inference: str | None = None,
        portable: str | None = None,
        plain: str | None = None,
        conflicts: Callable[[Any], Iterable[tuple[str, str, str]]] | None = None,
        subgraphs: tuple[str, ...] = (),
        initializers: Mapping[str, str] | None = None,
        **dtype_rule: Any,
    ) -> None:
        self.name, *aliases = spellings.split("|")
        self.aliases = tuple(aliases)
        self.shape = shape  # None leaves the shapes of its outputs unknown
        self.formula = formula  # simple arithmetic on the inputs a and b and the scalar s, such as "a*s"
        self.kernels = kernels  # the float dtypes that MXNet can compute it in
        self.at_inference = at_inference  # the operator that a loss head amounts to when nothing is trained
        self.portable = portable  # an operator that computes the same, and runs in more places
        self.plain = plain  # the float operator that this one is a quantized or fused form of
        self.conflicts = conflicts  # finds attributes that are each valid, but that MXNet refuses together
        self.subgraphs = subgraphs  # what each of its subgraphs is for
        self.initializers = initializers or {}  # the `__init__` that MXNet gives a variable, by port
        self.takes_any_attribute = attributes.endswith("...")
        self._ports, self._dtype_rule = ports, dtype_rule
        self._attributes, self._traits = attributes.removesuffix("..."), traits

    def __repr__(self) -> str:
        return f"<Operator {self.name}>"

    @cached_property
    def attributes(self) -> dict[str, Attribute]:
        return parse_attributes(self._attributes)

    @cached_property
    def traits(self) -> dict[str, str]:
        """Each with its condition, which is empty if the trait always holds."""
        return dict(map(conditional, self._traits.split()))

    def signature(self, node: Node) -> Signature | None:
        if isinstance(self._ports, str):
            return ports(node, self._ports, **self._dtype_rule)
        return self._ports(node) if self._ports else None

    def value(self, node: Node, key: str) -> Any:
        """One attribute. Where MXNet would refuse it, the default stands in, or else None."""
        return _value_or_default(self.attributes[key], node.attrs.get(key))

    def meets(self, node: Node, condition: str) -> bool:
        if not condition:
            return True
        key, _, choices = condition.removeprefix("!").partition("=")
        value = self.value(node, key)
        return (str(value) in choices.split("|") if choices else bool(value)) != condition.startswith("!")


class Attributes(SimpleNamespace):
    """Typed values under MXNet's names. Equal nodes share one, so it cannot be changed."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{name} cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{name} cannot be changed")


def define(
    names: str, ports: str | Callable[[Node], Signature] | None, attributes: str = "...", **details: Any
) -> None:
    """Add operators that differ in name only. Each is written `name|alias|alias`.

    `ports` is a notation, or a function where the dtypes depend on attributes, or None if they are unknown.
    `attributes` ends in `...` if MXNet lets unknown ones pass, as it does where an operator has none.
    """
    for spellings in names.split():
        OPERATORS.update(
            dict.fromkeys(spellings.split("|"), Operator(spellings, ports, attributes, **details))
        )


def ports(node: Node, notation: str, outputs: int | None = None, **dtype_rule: Any) -> Signature:
    """The signature that `notation` gives a node, with its output ports cut or repeated to `outputs`."""
    operator = OPERATORS[node.op]
    reads, gives, typed_by = parse_ports(notation)
    wanted = tuple(word for word, condition in reads if operator.meets(node, condition))
    _, repeats, key = wanted[-1].partition("*") if wanted else ("", "", "")
    count: int | None = len(wanted)
    if repeats:
        times = operator.value(node, key) if key else None
        most = len(node.inputs) + _MOST_MISSING
        count = None if times is None else min(len(wanted) - 1 + max(times, 0), most)
    else:  # a node that has an input too many is taken to have the optional one
        wanted += tuple(word for word, _ in reads if word not in wanted)
    given = tuple(word for word, condition in gives if operator.meets(node, condition))
    if typed_by:
        name, default = typed_by
        given = tuple(word.replace(f"{name}={default}", str(node.dtype(name, default))) for word in given)
        dtype_rule["dtype_attr"] = name
    return Signature(
        fitted(wanted, len(node.inputs)),
        fitted(given, min(max(outputs, 1), MOST_OUTPUTS) if outputs else len(given)),
        expected=None if count is None else tuple(port.name for port in fitted(wanted, count)),
        counted_by=key or None,
        **dtype_rule,
    )


def describe(op: str) -> Operator | None:
    """None for a name that MXNet 1.9.1 does not know, and for a variable's "null"."""
    return OPERATORS.get(op)


def canonical_name(op: str) -> str:
    """The name that MXNet 1.9.1 writes for this operator."""
    return OPERATORS[op].name if op in OPERATORS else op


def has(node: Node, *traits: str) -> bool:
    """Whether the node has any of these traits."""
    if operator := OPERATORS.get(node.op):
        for trait in traits:
            if trait in operator.traits and operator.meets(node, operator.traits[trait]):
                return True
    return False


def names_with(*traits: str) -> frozenset[str]:
    """Every name of the operators that always have one of these traits, for a test in a hot loop."""
    return frozenset(op for op, operator in OPERATORS.items() if "" in map(operator.traits.get, traits))


def signature_of(node: Node) -> Signature | None:
    """None for a variable, and for an operator whose dtypes we cannot know."""
    if node.op not in OPERATORS:
        return None
    if node.subgraphs:
        return OPERATORS[node.op].signature(node)
    return _signature(node.op, tuple(node.attrs.items()), len(node.inputs))


def attributes(node: Node) -> Attributes:
    """The node's attributes, typed, with defaults filled in. Raises BadAttribute where MXNet would refuse."""
    values, refused = _read(node.op, tuple(node.attrs.items()))
    if refused:
        raise BadAttribute(*refused[0].args)
    return values


def bad_attributes(node: Node) -> tuple[BadAttribute, ...]:
    """All that MXNet would refuse, in the order in which it would come to them."""
    return _read(node.op, tuple(node.attrs.items()))[1]


# A large graph repeats a few kinds of node many times.
@lru_cache(maxsize=4096)
def _signature(op: str, written: tuple[tuple[str, str], ...], inputs: int) -> Signature | None:
    return OPERATORS[op].signature(Node(op, "", dict(written), (Edge(0),) * inputs))


@lru_cache(maxsize=4096)
def _read(op: str, written: tuple[tuple[str, str], ...]) -> tuple[Attributes, tuple[BadAttribute, ...]]:
    if op not in OPERATORS:
        return Attributes(), ()
    operator, texts = OPERATORS[op], dict(written)
    values, refused = {}, []
    for key in {**texts, **operator.attributes}:
        if key in operator.attributes:
            try:
                values[key] = operator.attributes[key].read(texts.get(key))
            except BadAttribute as error:
                refused.append(BadAttribute(*error.args))  # without the traceback, which the cache would keep
        elif not operator.takes_any_attribute and not _is_hidden(key):
            refused.append(BadAttribute(key, texts[key], "is unknown to MXNet 1.9.1", "unknown"))
    typed = Attributes(**values)
    if operator.conflicts and not refused:
        refused = [BadAttribute(key, texts.get(key), *rest) for key, *rest in operator.conflicts(typed)]
        refused = [error for error in refused if error.fault != "late"] or refused
    return typed, tuple(refused)


def _is_hidden(key: str) -> bool:
    return len(key) > 4 and key.startswith("__") and key.endswith("__")


@lru_cache(maxsize=4096)
def _value_or_default(attribute: Attribute, text: str | None) -> Any:
    try:
        return attribute.read(text)
    except BadAttribute:
        return None if attribute.default is None else attribute.read(None)
