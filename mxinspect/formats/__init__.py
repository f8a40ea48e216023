"""Bytes to and from the model: symbol JSON, params files, archives, and the pairing of files."""

from mxinspect.formats.discovery import find_checkpoints, is_checkpoint_file, is_tree, may_hold_several
from mxinspect.formats.file_systems import FileSystems
from mxinspect.formats.files import path_of
from mxinspect.formats.npz import read_inputs
from mxinspect.formats.opening import open_model
from mxinspect.formats.pairing import Location
from mxinspect.formats.params import read_arrays
from mxinspect.formats.safetensors import write_safetensors
from mxinspect.formats.saving import Saved, holds_graph, save_model
from mxinspect.formats.serializing import graph_json, write_arrays
from mxinspect.formats.symbol import parse_graph
from mxinspect.formats.writing import require_writable, write_files

__all__ = [
    "FileSystems",
    "Location",
    "Saved",
    "find_checkpoints",
    "graph_json",
    "holds_graph",
    "is_checkpoint_file",
    "is_tree",
    "may_hold_several",
    "open_model",
    "parse_graph",
    "path_of",
    "read_arrays",
    "read_inputs",
    "require_writable",
    "save_model",
    "write_arrays",
    "write_files",
    "write_safetensors",
]
