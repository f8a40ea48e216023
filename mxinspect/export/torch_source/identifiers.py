"""Identifiers. A name from a checkpoint reaches generated code only through here."""

import builtins
import itertools
import keyword
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from mxinspect.folding import words_of
from mxinspect.model import Node

_HANDY, _LONGEST = 20, 32
# `l` looks like 1, and linters say so.
_PYTHONS = frozenset([*keyword.kwlist, *dir(builtins), "self", "l", "exit", "quit", "help"])
_MODULES = """add_module apply bfloat16 buffers call_super_init children compile cpu cuda double
dump_patches eval extra_repr float forward get_buffer get_extra_state get_parameter get_submodule half ipu
load_state_dict modules mtia named_buffers named_children named_modules named_parameters parameters
register_backward_hook register_buffer requires_grad_ register_forward_hook register_forward_pre_hook
register_full_backward_hook register_full_backward_pre_hook register_load_state_dict_post_hook
register_load_state_dict_pre_hook register_module register_parameter register_state_dict_post_hook
register_state_dict_pre_hook set_extra_state set_submodule share_memory state_dict to to_empty train
training type xpu zero_grad"""
MODULE_ATTRIBUTES = frozenset(_MODULES.split())


def identifier(name: str) -> str:
    """Lower-case ASCII words joined by underscores, and empty if the name has none."""
    return "_".join(re.findall("[a-z0-9]+", name.lower()))[-_LONGEST:].strip("_")


def stem(name: str) -> str:
    """Without its number. In Gluon's `resnetv10`, that follows a version."""
    return re.sub(r"(?<!con)v\d\d+$", "", name).rstrip("0123456789_")


def telling_name(node: Node) -> str:
    """Empty for a name that only repeats the operator's, as `broadcast_add3` and `_plus0` do."""
    word = stem((words_of(node.name) or ("",))[-1]).lower()
    is_automatic = word in ("plus", "minus", "axes") or word in node.op.lower().replace("_", "")
    return "" if is_automatic else node.name


def shortened(names: Sequence[str], keep_scopes: bool = False) -> list[str]:
    """Identifiers without the scopes that all the names share, or that make one long and tell none apart.

    A name that is left with no letter to begin with is empty.
    """
    words = [words_of(name) for name in names]
    columns = zip(*(each[:-1] for each in words if each and not keep_scopes), strict=False)
    shared = len(list(itertools.takewhile(lambda column: len(set(column)) == 1, columns)))
    endings = Counter(each[at:] for each in words for at in range(len(each)))
    found = []
    for each in words:
        rest = each[shared:]
        while len("_".join(rest)) > _HANDY and endings[rest[1:]] == 1 and rest[1][0].isalpha():
            rest = rest[1:]
        found.append(identifier("_".join(rest)))
    return [name if name[:1].isalpha() else "" for name in found]


class Names:
    """One namespace, in which no name is given twice."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)
        self._counts: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        name, joint = wanted, "_" if wanted[-1].isdigit() else ""
        while name in self.taken or name in _PYTHONS:
            self._counts[wanted] = self._counts.get(wanted, 1) + 1
            name = f"{wanted}{joint}{self._counts[wanted]}"
        self.taken.add(name)
        return name
