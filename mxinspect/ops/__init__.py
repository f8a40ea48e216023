"""One description of each forward operator of MXNet 1.9.1, with no framework imported."""

# ruff: noqa: F401, F403

from mxinspect.ops import families
from mxinspect.ops.attribute_types import Attribute, BadAttribute
from mxinspect.ops.bindings import Bindings, subgraph_bindings
from mxinspect.ops.catalogue import (
    HINTS,
    MOST_OUTPUTS,
    OPERATORS,
    Attributes,
    Operator,
    attributes,
    bad_attributes,
    canonical_name,
    describe,
    has,
    names_with,
    signature_of,
)
from mxinspect.ops.node_properties import (
    cpu_lacks,
    formula,
    kernel_dtypes,
    leaves_shape_open,
    reads_only_shape,
    scalars,
    weight_sizes,
)
from mxinspect.ops.other_versions import is_of_mxnet2, moved_name, name_before_mxnet2
from mxinspect.ops.promotion import PROMOTIONS
from mxinspect.ops.rnn_gates import RNN_GATES
from mxinspect.ops.signature import ANY, PROMOTED, STATISTIC, Port, Signature
from mxinspect.ops.traits import *
