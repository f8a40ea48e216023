"""Gluon's keys without what depends on the process that saved them."""

import os
import re
from collections import Counter
from collections.abc import Collection

# Gluon numbers each name by how many such blocks were made before: the second ResNet is `resnetv11_`.
# A number after a dot is a place in a Sequential, and never changes.
_COUNTER = re.compile(r"(?<![.\d])(?<!^)\d+")


def common_prefix(keys: Collection[str]) -> str:
    """The net's own prefix, such as `resnetv10_`, if every key has it. Structural keys have none."""
    shared = os.path.commonprefix(list(keys))  # noqa: RUF071  (these are not paths)
    return "" if "." in shared else shared[: shared.rfind("_") + 1]


def canonical(keys: Collection[str]) -> dict[str, str]:
    """Each key by a form that is the same whatever the net's prefix and wherever the counters started."""
    start = len(common_prefix(keys))
    order = sorted(
        (_COUNTER.sub("#", key[start:]), [x.zfill(12) for x in _COUNTER.findall(key[start:])], key)
        for key in keys
    )
    seen = Counter[str]()
    forms = {}
    for pattern, _, key in order:
        forms[f"{pattern} {seen[pattern]}"] = key
        seen[pattern] += 1
    return forms


def is_learned(key: str) -> bool:
    """The rest are constants such as anchors, which differ between releases of GluonCV."""
    return key.endswith(("weight", "bias", "gamma", "beta", "mean", "var"))
