"""MXNet's operators at inference, by family. Importing a family registers it.

Exported source copies these functions, and finds them without running this package. So each is a top-level
function under an `@operator` that lists its names as plain strings, and uses only torch and the standard
library.
"""

from mxinspect.backends.torch.operators import (  # noqa: F401
    activations,
    arithmetic,
    binary,
    control_flow,
    correlation,
    creation,
    deformable,
    detection,
    draws,
    images,
    indexing,
    layers,
    logic,
    matrices,
    normalization,
    pooling,
    recurrent,
    reductions,
    regions,
    resampling,
    reshaping,
    slicing,
    suppression,
    unary,
)
