"""The names of `mx.sym`, built on the catalogue, for functions that say what an operator computes."""

from mxinspect.ops.symbols.functions import Functions
from mxinspect.ops.symbols.symbol import Recorder, Symbol

__all__ = ["Functions", "Recorder", "Symbol"]
