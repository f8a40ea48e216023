"""Chooses the names of classes, attributes and variables: the checkpoint's own where they say something."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from mxinspect import ops
from mxinspect.export.torch_source.identifiers import MODULE_ATTRIBUTES, Names, identifier, shortened, stem
from mxinspect.export.torch_source.program import MEMBER, VALUE, Body, Member, Statement

DEVICE_ANCHOR = "device_anchor"  # a buffer that tells the device to a module with no inputs

# Gluon names a block by its class, in lower case. These are words that such a name is often made of.
_WORDS = re.compile("attention|block|bottleneck|cell|decoder|detection|encoder|head|layer|model|output|unit")


def class_name(copies: Sequence[Member], body: Body) -> str:
    """The last word of the blocks' scopes if they have one in common, or else what the blocks do."""
    if copies[0].kind != "block":
        return copies[0].kind.title()
    word = _agreed([stem(identifier(member.name)).rpartition("_")[2] for member in copies])
    if word.isalpha() and len(word) > 2:
        return _WORDS.sub(r" \g<0> ", word).title().replace(" ", "")
    join, kinds = _join(body), {member.kind for member in body.members.values()}
    if join and ops.has(join.node, ops.MOVES):
        return "BranchBlock"
    if join:
        return "ProjectionBlock" if _shortcut(body) else "ResidualBlock"
    return "ConvBlock" if "conv" in kinds else "LinearBlock" if "fc" in kinds else "Block"


def attribute_names(bodies: Sequence[Body]) -> list[str]:
    """A class of several bodies has `conv1`, `bn1` and `conv2`, but for telling names that all share."""
    members, shortcut = bodies[0].members, _shortcut(bodies[0])
    found = [shortened([member.name for member in body.members.values()]) for body in bodies]
    wanted = [_agreed(names) for names in zip(*found, strict=True)]
    if bodies[1:]:
        are_layers = [not (member.body or member.children) for member in members.values()]
        wanted = [
            "" if is_layer and re.fullmatch(r"[a-z]+\d+", name) else name
            for name, is_layer in zip(wanted, are_layers, strict=True)
        ]
    counts, names = Counter(wanted), Names({*MODULE_ATTRIBUTES, DEVICE_ANCHOR})
    claimed = [names.claim(name) if name and counts[name] == 1 else "" for name in wanted]
    kinds = [
        f"shortcut_{x.kind}" if placeholder in shortcut else x.kind for placeholder, x in members.items()
    ]
    kinds = [name if name and kind == "blocks" else kind for kind, name in zip(kinds, wanted, strict=True)]
    totals = Counter(kind for kind, name in zip(kinds, claimed, strict=True) if not name)
    seen: Counter[str] = Counter()
    for at, kind in enumerate(kinds):
        if not claimed[at]:
            seen[kind] += 1
            claimed[at] = names.claim(f"{kind}{seen[kind]}" if totals[kind] > 1 else kind)
    return claimed


def variable_hints(bodies: Sequence[Body], value_names: Mapping[str, str]) -> dict[str, str]:
    """For the values of the first body, a name where all the bodies agree on one."""
    values = [list(dict.fromkeys(VALUE.findall(body.code()))) for body in bodies]
    found = [[shortened([value_names[value]], keep_scopes=True)[0] for value in each] for each in values]
    return {
        value: _agreed(names) or _agreed([stem(name) for name in names])
        for value, names in zip(values[0], zip(*found, strict=True), strict=True)
    }


def _agreed(names: Sequence[str]) -> str:
    return names[0] if len(set(names)) == 1 else ""


def _join(body: Body) -> Statement | None:
    """The one step where the branches of a block meet."""
    joins = [step for step in body.steps if ops.has(step.node, ops.JOINS_BRANCHES)]
    return joins[0] if len(joins) == len(body.inputs) == 1 and body.members else None


def _shortcut(body: Body) -> set[str]:
    """The members that only the shorter of two summed branches goes through."""
    join = _join(body)
    if not join or ops.has(join.node, ops.MOVES) or len(set(join.reads)) != 2:
        return set()
    passed: dict[str, set[str]] = {body.inputs[0]: set()}
    for step in body.steps:
        through = set(MEMBER.findall(step.code)).union(*(passed[value] for value in step.reads))
        passed |= dict.fromkeys(step.results, through)
    short, long = sorted((passed[value] for value in set(join.reads)), key=len)
    return short - long if len(short) < len(long) else set()
