"""Finds the messages that the rules carry in the text of an error."""

import functools
import re

from mxinspect.checks.finding import Rule
from mxinspect.checks.rules import RULES

BY_CODE = {module.RULE.code: module.RULE for module in RULES}

_GAP = re.compile(r"…|\{name\}")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# Other programs say these too, so they count only beside a sign of MXNet.
_COMMON = re.compile(r"values to unpack|No such file|not supported|Unsupported data type|not registered")
_SIGN_OF_MXNET = re.compile(
    r"mxnet|Check failed|LocalFileSystem|\.params\b|-symbol\.json|Failed loading Op", re.I
)
_TELLING_WORDS = 5  # a piece of a message that is this long is enough


def plain(text: str) -> str:
    """On one line, and without colours or the native stack trace."""
    lines = _COLOURS.sub("", text).splitlines()
    return " ".join(word for line in lines if "[bt]" not in line for word in line.split())


def rules_saying(text: str) -> dict[str, str]:
    """The code of each rule that has a message in `text`, with the name that it holds there, or ""."""
    found = {}
    for code, rule in BY_CODE.items():
        for message in _messages_to_look_for(rule, text):
            if match := next(filter(None, (pattern.search(text) for pattern in _patterns(message))), None):
                found[code] = match.groupdict().get("name", "")
                break
    return found


def rules_quoted(text: str) -> dict[str, str]:
    """As `rules_saying`, for a few words that someone quotes from a message."""
    quoted = _words(re.sub(r"^\w+Error\b", "", text)).lower()
    return {
        code: ""
        for code, rule in BY_CODE.items()
        for message in _messages_to_look_for(rule, text)
        if " " in quoted
        and len(quoted) > 12
        and f" {quoted} " in f" {_words(_GAP.sub(' ', message)).lower()} "
    }


def _messages_to_look_for(rule: Rule, text: str) -> list[str]:
    messages = (*rule.stock, *rule.other_wordings)
    return [message for message in messages if not _COMMON.search(message) or _SIGN_OF_MXNET.search(text)]


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))


@functools.cache
def _patterns(message: str) -> list[re.Pattern[str]]:
    """The whole message, then its long pieces. Versions of MXNet differ in quotes, colons and spaces."""
    gaps = {"…": r".{0,300}?", "{name}": r"(?P<name>\w[^\s'\",:]{0,200})"}
    pieces = [piece for part in _GAP.split(message) for piece in part.split(". ")]
    wordings = [message, *(piece for piece in pieces if len(_words(piece).split()) >= _TELLING_WORDS)]
    tokens = (re.findall(r"…|\{name\}|\w+|==", wording) for wording in wordings)
    return [re.compile(r"(?<![a-zA-Z])" + r"\W{0,8}".join(gaps.get(x, x) for x in row)) for row in tokens]
