"""The likely causes of an error, from its text alone."""

import re

from mxinspect.gluon.framework import how_to_install, why_import_failed
from mxinspect.gluon.old_names import NUMPY_FUNCTIONS
from mxinspect.scripts import stock_messages
from mxinspect.scripts.explanation import Cause, Explanation
from mxinspect.scripts.old_python import NUMPY_SUCCESSORS, NUMPY_VALUES
from mxinspect.text import listed

_MOST_CAUSES = 4
_RUN_UNDER_US = (
    "Run the script with `mxinspect python SCRIPT`, or put `%load_ext mxinspect` first in the notebook."
)
_DTYPE = re.compile(r"\b(?:b?float(?:16|32|64)|u?int(?:8|16|32|64))\b")
_SHAPE = re.compile(r"(?:exp[ea]cted|got|saved|Provided ?=|shape=) ?([\[(][-\d, L]+[\])])")
_NAME = re.compile(r"(?:Parameter '|loading Parameter |in operator |in node |variable ')(?!at )([\w./-]+)")
_FILE = re.compile(r"""[^\s'"(),=\[\]]{1,300}(?:\.params|\.json)\b""")
# Several rules share a message. What else the text holds tells which of them to name first.
_HINTS = {
    "input-label": r"Parameter \W?\w*label|label\w* is not presented",
    "input-state": r"Parameter \W?\w*(state|init_[hc]|_[hc]0\b)",
    "input-name": r"Parameter \W?(?!\w*(weight|bias|gamma|beta|mean|var|label|state))\w+\W? is missing",
    "values-none": r"contains parameters: ?\.",
    "names-structural": r"contains parameters:? \W?\w+\.\w",
    "names-rnn-gates": r"Parameter \W?\w*(i2h|h2h|_parameters)",
    "names-prefix": r"Parameter \W?\w*(weight|bias|gamma|beta).*contains parameters:? \W?\w+\W?,",
    "dtype-declared": r"from saved params",
    "input-shape": r"Error in operator",
}
_USUAL = (
    "names-missing",
    "names-prefix",
    "names-structural",
    "names-extra",
    "input-name",
    "input-label",
    "shape-operator",
)


def explain_text(text: str) -> Explanation:
    text = stock_messages.plain(text)
    if cause := _import_cause(text):
        return Explanation("mxinspect: MXNet is older than this environment.", [cause])
    found = stock_messages.rules_saying(text) or stock_messages.rules_quoted(text)
    if "op-shapes" in found:  # its words begin every error of inference, so it is the last resort
        found["op-shapes"] = found.pop("op-shapes")
    said = re.split(r"(?:Error|Exception): ", text)[-1]
    dtypes, shapes = _distinct(_DTYPE.findall(said)), _distinct(_SHAPE.findall(said))
    if shapes and not dtypes:  # MXNet words a conflict of shapes and one of dtypes alike
        found = {code: name for code, name in found.items() if "dtype" not in code}
    elif dtypes and not shapes:
        found = {code: name for code, name in found.items() if "dtype" in code} or found
    if not found:
        return Explanation("mxinspect: not recognised. This is none of the errors of MXNet that it knows.")
    names = _distinct([*filter(None, found.values()), *_NAME.findall(text)])
    held = {"names": names, "dtypes": dtypes, "shapes": shapes}
    facts = "; ".join(f"{kind}: {listed(values)}" for kind, values in held.items() if values)
    rules = [stock_messages.BY_CODE[code] for code in sorted(found, key=lambda code: _rank(code, text))]
    causes = [Cause(rule.code, f"{rule.title}. {rule.cause}", rule.remedy) for rule in rules[:_MOST_CAUSES]]
    others = (
        [f"Less likely: {listed((x.code for x in rules[_MOST_CAUSES:]), 12)}."]
        if rules[_MOST_CAUSES:]
        else []
    )
    headline = f"mxinspect: likely causes, from the text alone{f' ({facts})' if facts else ''}."
    return Explanation(headline, causes, [*others, *_next_steps(text, [rule.code for rule in rules])])


def _import_cause(text: str) -> Cause | None:
    """No rule has these, since they are about the environment and not a checkpoint."""
    if re.search(r"No module named \W?mxnet\W?($| )", text):
        return Cause("import", "MXNet is not installed.", how_to_install())
    if re.search(r"mxnet.*lib\S+: cannot open shared object", text):
        return Cause("import", "MXNet's library cannot be loaded.", why_import_failed(OSError(text)))
    removed = re.search(r"module \W?numpy\W? has no attribute \W?(\w+)|`np\.(\w+)` was removed", text)
    name = removed and (removed[1] or removed[2])
    if name in {*NUMPY_VALUES, *NUMPY_SUCCESSORS, *NUMPY_FUNCTIONS.split(), "asscalar", "asfarray"}:
        return Cause("import", f"NumPy has removed np.{name}, which old code uses.", _RUN_UNDER_US)
    if re.search(r"No module named \W?distutils", text):
        return Cause("import", "Python 3.12 removed distutils, which MXNet imports.", _RUN_UNDER_US)
    if re.search(r"Invalid Parameter format for .*np\.u?(int|float)\d", text):
        return Cause("import", "MXNet cannot read a shape that holds NumPy 2's numbers.", _RUN_UNDER_US)
    return None


def _rank(code: str, text: str) -> tuple[bool, int]:
    is_hinted = code in _HINTS and bool(re.search(_HINTS[code], text))
    return not is_hinted, _USUAL.index(code) if code in _USUAL else len(_USUAL)


def _next_steps(text: str, codes: list[str]) -> list[str]:
    files = sorted(_FILE.findall(text), key=lambda file: not file.endswith(".json"))
    path = next((file for file in files if re.fullmatch(r"[\w./~:+-]+", file)), "PATH")
    steps = [f"Next: `mxinspect check {path}`, or `mxinspect.load({path!r}).check()`, tells which it is."]
    if any(code.startswith("dtype-") or code == "op-no-cpu-kernel" for code in codes):
        steps.append(
            "After `mxinspect.patch()`, or under `mxinspect python`, Gluon adopts the saved dtypes and runs "
            "float16 on a CPU."
        )
    return steps


def _distinct(words: list[str]) -> list[str]:
    return list(dict.fromkeys(words))
