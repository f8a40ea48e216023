"""Phrases, and messages of stock MXNet, that several rules share."""

from collections.abc import Collection, Mapping

from mxinspect.text import listed

IS_MISSING = "Parameter '{name}' is missing in file"
IS_MISSING_IN_DICT = "Parameter '{name}' is missing in param_dict"
NOT_PRESENTED = "{name} is not presented"
NOT_IN_BLOCK = "Parameter '{name}' loaded from file: … is not present in ParameterDict"
NOT_REGISTERED = "Operator {name} is not registered"
INVALID_FILE = "Invalid NDArray file format"
NOT_A_GRAPH = "Expect '{' but get"
NOT_A_DICT = "too many values to unpack (expected 2)"
UNIFORM_TYPE = "This layer requires uniform type. Expected '…' v.s. given '…' at '…'"
CONCAT_TYPE = "Non-uniform data type in"
TYPE_INCONSISTENT = "Type inconsistent, Provided = …, inferred type = …"
INCOMPATIBLE = "Incompatible attr in node"
SHAPE_INCONSISTENT = "Shape inconsistent, Provided = …, inferred shape=…"


def by_count(things: Collection[object], one: str, several: str) -> str:
    """The singular or the plural."""
    return one if len(things) == 1 else several


def named(names: Collection[str], one: str, several: str) -> str:
    """`a and b are`: the names, and the verb that agrees with them."""
    return f"{listed(names)} {by_count(names, one, several)}"


def renamings(names: Mapping[str, str], most: int = 6) -> str:
    return listed((f"{old} to {new}" for old, new in names.items()), most)
