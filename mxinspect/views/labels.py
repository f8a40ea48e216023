"""The short words on cards and blocks. A name is shown without the scopes that the blocks around it show."""

import os
import re
from collections import Counter

from mxinspect import ops
from mxinspect.folding import CASTS, Block, Flow, Part, cards_of, is_layer
from mxinspect.model import Model, Node
from mxinspect.text import counted, printable, shape_text

Scope = tuple[str, ...]

_NUMBERED = re.compile(r"(.*?)(\d{1,9})")


def title_of(model: Model) -> str:
    """The files' names alone: a folder can tell more about its owner than they mean to share."""
    paths = (model.symbol_path, model.params_path)
    files = ", ".join(dict.fromkeys(os.path.basename(path) for path in paths if path)) or "Checkpoint"
    return f"A changed copy of {files}" if model.applied else files


def common_scope(flow: Flow, cards: list[int], scope: Scope = ()) -> Scope:
    """`scope`, and the further words that start the names of most of the cards."""
    cards = [card for card in cards if flow.nodes[card].op not in CASTS]
    needed = max(0.5 * len(cards), 1)
    while True:
        depth = len(scope)
        cards = [
            card for card in cards if len(flow.words[card]) > depth + 1 and flow.words[card][:depth] == scope
        ]
        # A word that names the operator, as `conv` does in `sg_mkldnn_conv_bn_3`, must stay.
        words = Counter(
            flow.words[c][depth] for c in cards if not flow.nodes[c].op.endswith(flow.words[c][depth])
        )
        word, count = (words.most_common(1) or [("", 0)])[0]
        if count <= needed or depth > 16:
            return scope
        scope = (*scope, word)


def card_label(flow: Flow, card: int, scope: Scope) -> str:
    words = flow.words[card]
    rest = _without(words, scope)
    return printable(flow.nodes[card].name.removesuffix("_fwd") if rest == words else "_".join(rest))


def block_label(flow: Flow, block: Block, scope: Scope) -> str:
    """Its scope, or else the first and last of its landmarks: `unit2–36`, `conv4 … fc1`."""
    marks = (
        _landmarks(flow, block) or [c for c in block.cards if flow.nodes[c].op not in CASTS] or block.cards
    )
    marks = [
        mark for mark in marks if isinstance(mark, Block) or flow.words[mark][: len(scope)] == scope
    ] or marks
    first, last = (
        printable("_".join(_without(mark.scope, scope)))
        if isinstance(mark, Block)
        else card_label(flow, mark, scope)
        for mark in (marks[0], marks[-1])
    )
    if first == last:
        return first
    start, end = _NUMBERED.fullmatch(first), _NUMBERED.fullmatch(last)
    if start and end and int(start[2]) < int(end[2]):
        stems = start[1], end[1]
        are_related = stems[0].partition("_")[0] == stems[1].partition("_")[0] and not re.search(
            r"\d", "".join(stems)
        )
        if are_related or stems[0] == stems[1]:
            return f"{first}–{end[2]}"
    return f"{first} … {last}"


def _landmarks(flow: Flow, part: Part) -> list[Part]:
    """The named blocks and the layers in a part."""
    if isinstance(part, Block):
        return [part] if part.scope else [mark for inner in part.parts for mark in _landmarks(flow, inner)]
    return [part] if is_layer(flow.nodes[part]) else []


def _without(words: Scope, scope: Scope) -> Scope:
    shared = 0
    while shared < min(len(words) - 1, len(scope)) and words[shared] == scope[shared]:
        shared += 1
    if shared and words[shared].isdigit():  # a bare number says too little
        shared -= 1
    return words[shared:]


def block_size(flow: Flow, block: Block) -> str:
    def operators(part: Part) -> int:
        return sum(not flow.nodes[card].is_variable for card in cards_of(part))

    total = operators(block)
    if block.repeats and total and total == block.repeats * operators(block.parts[0]):
        return f"{block.repeats:,} × {counted(total // block.repeats, 'op')}"
    return counted(total, "op") if total else counted(len(block.cards), "input")


def operator_hint(node: Node) -> str:
    """The one attribute that tells most: `3×3`, `relu`, `max`."""
    if kind := node.attrs.get("act_type") or node.attrs.get("pool_type") or node.attrs.get("op_type"):
        return printable(kind)
    if "kernel" in node.attrs and (kernel := node.numbers("kernel")):
        return shape_text(kernel)
    if units := node.integer("num_hidden"):
        return counted(units, "unit")
    return printable(node.attrs.get("mode", ""))


def subgraph_label(node: Node, number: int) -> str:
    roles = operator.subgraphs if (operator := ops.describe(node.op)) else ()
    return roles[number] if number < len(roles) else f"subgraph {number}"


def outputs_label(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"output {numbers[0]}"
    if numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"outputs {numbers[0]}–{numbers[-1]}"
    return f"outputs {', '.join(map(str, numbers))}" if len(numbers) <= 3 else f"{len(numbers):,} outputs"
