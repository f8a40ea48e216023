"""A scene as HTML that needs no script.

Each card is the summary of a <details>, set in its place over the wires. It opens to the right, on what the
block holds or on the facts of the node, so no wire ever has to move.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from mxinspect.model import NodeId
from mxinspect.text import html_text
from mxinspect.views.page import chip
from mxinspect.views.palette import UNKNOWN, short

Json = dict[str, Any]

# In pixels, as in static/report.css.
_CARD_WIDTH, _CARD_HEIGHT, _STRIP_HEIGHT, _PORT_HEIGHT = 200, 40, 17, 20
_SIDE_GAP, _RANK_GAP, _LABEL_FOOT, _MARGIN = 14, 34, 17, 8
_MOST_STRIPS = 4


class _Box(NamedTuple):
    """`x` is the middle of its top edge, and `foot` is the bottom of its rank."""

    x: int
    y: int
    height: int
    foot: int


def static_graph_html(
    scene: Json, problems: Iterable[Json], shapes: Mapping[str, str], about: Callable[[NodeId], str]
) -> str:
    """`problems` and `shapes` are overlays. `about` gives the HTML that a node's card opens on."""
    graph = _StaticGraph(scene, problems, shapes, about)
    cards = graph.cards(0)
    dtypes = Counter(card["dtype"] for card in cards if card["kind"] == "op")
    dtypes.update(dict.fromkeys((each["dtype"] for each in [*cards, *scene["arrays"].values()]), 0))
    keys = " ".join(chip(dtype) for dtype, _ in dtypes.most_common())
    return (
        f'<div class="static-graph"><p>{keys} Click a block to see inside it, or a node for its details.</p>'
        f"{graph.level(0)}</div>"
    )


class _StaticGraph:
    def __init__(
        self, scene: Json, problems: Iterable[Json], shapes: Mapping[str, str], about: Callable[[NodeId], str]
    ) -> None:
        self._items, self._arrays, self._layouts = scene["items"], scene["arrays"], scene["layouts"]
        self._shapes, self._about = shapes, about
        self._severities: dict[str, set[str]] = defaultdict(set)
        for problem in problems:
            for node in problem["nodes"]:
                self._severities[node].add(problem["severity"])

    def cards(self, index: int) -> list[Json]:
        """The item if it is a node, and the nodes in it."""
        item = self._items[index]
        inner = [slot for slot in item.get("level", {}).get("slots", ()) if isinstance(slot, int)]
        nested = [card for slot in inner for card in self.cards(slot)]
        return [item, *nested] if "node" in item else nested

    def level(self, index: int) -> str:
        level = self._items[index]["level"]
        slots, layout = level["slots"], self._layouts[level["layout"]]
        boxes, width, height = _placed(layout["ranks"], [self._height(slot) for slot in slots])
        wires = [_wire([boxes[slot] for slot in route]) for route in layout["routes"]]
        senders = {route[0] for route in layout["routes"]}
        labels = [
            self._label(boxes[at], *sent) for at, sent in enumerate(level["sends"]) if sent and at in senders
        ]
        slots_html = [
            self._card(slot, boxes[at], index) if isinstance(slot, int) else _port(slot, boxes[at])
            for at, slot in enumerate(slots)
        ]
        picture = f'<svg width="{width}" height="{height}" aria-hidden="true">{"".join(wires + labels)}</svg>'
        return f'<div class="level">{picture}<div>{"".join(slots_html)}</div></div>\n'

    def _height(self, slot: int | Json) -> int:
        if not isinstance(slot, int):
            return _PORT_HEIGHT
        return _CARD_HEIGHT + _STRIP_HEIGHT * len(self._strips(self._items[slot]))

    def _label(self, box: _Box, node: str, output: int, dtype: str, others: int) -> str:
        words = [short(dtype) if dtype != UNKNOWN else "?", self._shapes.get(f"{node}:{output}")]
        text = " ".join(filter(None, [*words, f"+{others} more" if others else ""]))
        return f'<text x="{box.x}" y="{box.y + box.height + 14}">{html_text(text)}</text>'

    def _card(self, index: int, box: _Box, parent: int) -> str:
        item, cards = self._items[index], self.cards(index)
        nodes = (node for card in cards for node in (card["node"], *card.get("arrays", ())))
        severities = {severity for node in nodes for severity in self._severities.get(node, ())}
        severity = min(severities, default="")  # "error" comes before "warning"
        # A node stands for itself, whatever its subgraphs hold.
        own = [card for card in cards if card["node"].count(".") == cards[0]["node"].count(".")]
        mix = Counter(card["dtype"] for card in [x for x in own if x["kind"] == "op"] or own)
        dtypes = [item["dtype"]] if "node" in item else [dtype for dtype, _ in mix.most_common()] or [UNKNOWN]
        inside = self._about(tuple(map(int, item["node"].split(".")))) if "node" in item else ""
        inside += self.level(index) if "level" in item else ""
        classes = " ".join(filter(None, ["card", item["kind"], "opens" if "level" in item else "", severity]))
        return (
            f'<details name="in{parent}"><summary class="{classes}" data-dtype="{dtypes[0]}" '
            f'title="{html_text(item["name"])}" style="{_place(box)}">{self._face(item, dtypes)}</summary>'
            f'<div class="inside" style="margin-top:{box.y - _MARGIN}px">{inside}</div></details>\n'
        )

    def _face(self, item: Json, dtypes: list[str]) -> str:
        """Two lines of a left and a right part, and a line for each kind of parameter."""
        mix = " ".join(dtype if dtype == UNKNOWN else short(dtype) for dtype in dtypes[:3])
        if item["kind"] == "block":
            return _line(f"<b>{html_text(item['label'])}</b>", "") + _line(item["size"], mix)
        title, subtitle = (
            (item["label"], item["op"]) if item["kind"] == "input" else (item["op"], item["label"])
        )
        if "from" in item:
            mix = f"{short(item['from'])} → {mix}"
        note = _fault(item) or html_text(item.get("hint", ""))
        lines = [_line(f"<b>{html_text(title)}</b>", mix), _line(html_text(subtitle), note)]
        for first, *others in self._strips(item):
            words = " ".join([first["label"], *([array["label"] for array in others] or [first["shape"]])])
            lines.append(_line(html_text(words), f"{short(first['dtype'])} {_fault(first)}", first["dtype"]))
        return "".join(lines)

    def _strips(self, item: Json) -> list[list[Json]]:
        """A card's parameters, those of one dtype and one fault together, the faulty first."""
        alike = defaultdict(list)
        for array in map(self._arrays.get, dict.fromkeys(item.get("arrays", ()))):
            alike[array["dtype"], array.get("fault")].append(array)
        return sorted(alike.values(), key=lambda arrays: "fault" not in arrays[0])[:_MOST_STRIPS]


def _placed(ranks: list[list[int]], heights: list[int]) -> tuple[dict[int, _Box], int, int]:
    """Each slot's box, and the size of the whole. A rank's cards are centred, and its lanes make way."""
    boxes, y = {}, _MARGIN
    for rank in ranks:
        widths = [_CARD_WIDTH if slot < len(heights) else 0 for slot in rank]
        ends = itertools.accumulate(width + _SIDE_GAP for width in widths)
        middles = [end - width // 2 for end, width in zip(ends, widths, strict=True)]
        cards = [middle for middle, width in zip(middles, widths, strict=True) if width] or middles
        tall = [heights[slot] if slot < len(heights) else 0 for slot in rank]
        for slot, middle, height in zip(rank, middles, tall, strict=True):
            boxes[slot] = _Box(middle - (cards[0] + cards[-1]) // 2, y, height, y + max(tall))
        y += max(tall) + _RANK_GAP
    sides = [
        box.x + (side * _CARD_WIDTH // 2 if box.height else 0) for box in boxes.values() for side in (-1, 1)
    ]
    left, right = min(sides, default=0) - _MARGIN, max(sides, default=0) + _MARGIN
    moved = {slot: box._replace(x=box.x - left) for slot, box in boxes.items()}
    return moved, right - left, max(y - _RANK_GAP + _MARGIN, 0)


def _wire(route: list[_Box]) -> str:
    course = f"M{route[0].x} {route[0].y + route[0].height}"
    for upper, lower in itertools.pairwise(route):
        start, end = upper.foot + _LABEL_FOOT, lower.y - 4
        course += (
            f"V{end}" if upper.x == lower.x else f"V{start}C{upper.x} {end} {lower.x} {start} {lower.x} {end}"
        )
    return f'<path d="{course}v3m-3 -4l3 4l3 -4"/>'


def _place(box: _Box) -> str:
    return f"left:{box.x - _CARD_WIDTH // 2}px;top:{box.y}px;height:{box.height}px"


def _port(port: Json, box: _Box) -> str:
    label = f"{port['label']} +{port['others']}" if port.get("others") else port["label"]
    return f'<span class="port" style="{_place(box)}">{html_text(label)}</span>'


def _line(left: str, right: str, dtype: str | None = None) -> str:
    colour = f' data-dtype="{dtype}"' if dtype else ""
    return f"<span{colour}><span>{left}</span>{right}</span>"


def _fault(thing: Json) -> str:
    return f"<em>{thing['fault']}</em>" if "fault" in thing else ""
