"""Layers that normalize."""

from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define
from mxinspect.ops.families.shared import BATCH_NORM, EVERY_FLOAT, FLOAT32, ONE, ZERO
from mxinspect.ops.shapes import (
    layers,
)

define(
    "L2Normalization",
    "data",
    "eps:float=1e-10 mode:channel|instance|spatial=instance",
    shape=layers.l2_norm,
    traits="passes_on squashes squares_inside",
)
define(
    "LRN",
    "data",
    "alpha:float=0.0001 beta:float=0.75 knorm:float=2 nsize:uint",
    shape=layers.local_response_norm,
    kernels=FLOAT32,
)
define(
    "InstanceNorm",
    "data gamma beta",
    "eps:float=0.001",
    shape=layers.instance_norm,
    accepts=FLOAT32,
    traits="squashes",
)
define(
    "BatchNorm|_npx_batch_norm",
    """data gamma:statistic beta:statistic moving_mean:statistic moving_var:statistic -> output
    mean:statistic[output_mean_var] var:statistic[output_mean_var]""",
    BATCH_NORM,
    shape=layers.batch_norm,
    accepts=EVERY_FLOAT,
    traits="batch_norm squashes",
    initializers={"moving_mean": ZERO, "moving_var": ONE},
)
define(
    "BatchNorm_v1",
    """data gamma:statistic beta:statistic moving_mean:statistic moving_var:statistic -> output
    mean:statistic[output_mean_var] var:statistic[output_mean_var]""",
    """eps:float=0.001 momentum:float=0.9 fix_gamma:bool=True use_global_stats:bool=False
    output_mean_var:bool=False""",
    shape=layers.batch_norm_v1,
    traits="batch_norm",
    kernels=FLOAT32,
    initializers={"moving_mean": ZERO, "moving_var": ONE},
)
define(
    "_contrib_BatchNormWithReLU",
    """data gamma:statistic beta:statistic moving_mean:statistic moving_var:statistic -> output
    mean:statistic[output_mean_var] var:statistic[output_mean_var]""",
    BATCH_NORM,
    shape=layers.batch_norm,
    accepts=EVERY_FLOAT,
    traits="batch_norm ends_in_relu",
    kernels=FLOAT32,
    initializers={"moving_mean": ZERO, "moving_var": ONE},
    plain="BatchNorm",
)
define(
    "_contrib_SyncBatchNorm",
    """data gamma:statistic beta:statistic moving_mean:statistic moving_var:statistic -> output
    mean:statistic[output_mean_var] var:statistic[output_mean_var]""",
    """eps:float=0.001 momentum:float=0.9 fix_gamma:bool=True use_global_stats:bool=False
    output_mean_var:bool=False ndev:int=1 key:text""",
    shape=layers.batch_norm,
    traits="batch_norm squashes",
    kernels=FLOAT32,
    initializers={"moving_mean": ZERO, "moving_var": ONE},
)
define(
    "CuDNNBatchNorm",
    """data gamma:statistic beta:statistic moving_mean:statistic moving_var:statistic -> output
    mean:statistic[output_mean_var] var:statistic[output_mean_var]""",
    BATCH_NORM,
    shape=layers.batch_norm,
    accepts=EVERY_FLOAT,
    traits="batch_norm squashes cuda_build",
    initializers={"moving_mean": ZERO, "moving_var": ONE},
    portable="BatchNorm",
)
define(
    "LayerNorm|_npx_layer_norm",
    "data gamma beta -> output mean[output_mean_var] std[output_mean_var]",
    "axis:int=-1 eps:float=1e-05 output_mean_var:bool=False",
    shape=layers.layer_norm,
    traits="squashes squares_inside",
)
define(
    "GroupNorm",
    "data gamma beta -> output mean[output_mean_var] std[output_mean_var]",
    "num_groups:int=1 eps:float=1e-05 output_mean_var:bool=False",
    shape=layers.group_norm,
    traits="squashes squares_inside",
    conflicts=conflicts.at_least(1, "num_groups"),
)
