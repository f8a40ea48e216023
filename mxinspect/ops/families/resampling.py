"""Resizing, warping and deformable convolutions."""

from mxinspect.model import Node
from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define, ports
from mxinspect.ops.families.shared import FLOAT32
from mxinspect.ops.shapes import (
    vision,
    windows,
)
from mxinspect.ops.signature import Signature

define(
    "GridGenerator",
    "data",
    "transform_type:affine|warp target_shape:shape=(0,0)",
    shape=vision.grid_generator,
    kernels=FLOAT32,
    conflicts=conflicts.sampling_grid,
)
define(
    "Crop",
    "arg*num_args",
    "num_args:int[1..3] offset:shape=(0,0) h_w:shape=(0,0) center_crop:bool=False",
    shape=vision.crop,
    accepts=FLOAT32,
    traits="moves",
    conflicts=conflicts.crop_window,
)
define("BilinearSampler", "data grid", "cudnn_off:bool?=None", shape=vision.bilinear_sampler)
define(
    "SpatialTransformer",
    "data loc",
    "target_shape:shape=(0,0) transform_type:affine sampler_type:bilinear cudnn_off:bool?=None",
    shape=vision.spatial_transformer,
    traits="no_cpu_float16",
    conflicts=conflicts.sampling_grid,
)
define(
    "Correlation",
    "data1 data2",
    """kernel_size:uint=1 max_displacement:uint=1 stride1:uint=1 stride2:uint=1 pad_size:uint=0
    is_multiply:bool=True""",
    shape=windows.correlation,
    conflicts=conflicts.correlation_window,
)
define(
    "_contrib_BilinearResize2D",
    "data like[mode=like]",
    """height:int[1..]=1 width:int[1..]=1 scale_height:float?=None scale_width:float?=None
    mode:like|odd_scale|size|to_even_down|to_even_up|to_odd_down|to_odd_up=size align_corners:bool=True""",
    shape=vision.bilinear_resize,
    conflicts=conflicts.resize_scales,
)
define(
    "_contrib_DeformableConvolution",
    "data offset weight bias[!no_bias]",
    """kernel:shape stride:shape=() dilate:shape=() pad:shape=() num_filter:int[1..] num_group:int=1
    num_deformable_group:int=1 workspace:ulong=1024 no_bias:bool=False layout:NCDHW|NCHW|NCW?=None""",
    shape=windows.deformable_convolution,
    traits="convolution multiplies_matrices no_cpu_float16",
    conflicts=conflicts.deformable_window,
)
define(
    "_contrib_ModulatedDeformableConvolution",
    "data offset mask weight bias[!no_bias]",
    """kernel:shape stride:shape=() dilate:shape=() pad:shape=() num_filter:uint[1..] num_group:uint=1
    num_deformable_group:uint=1 workspace:ulong=1024 no_bias:bool=False im2col_step:uint=64
    layout:NCDHW|NCHW|NCW?=None""",
    shape=windows.modulated_convolution,
    traits="convolution multiplies_matrices no_cpu_float16",
    conflicts=conflicts.modulated_window,
)


def upsampling(node: Node) -> Signature:
    return ports(node, "data weight" if node.attrs.get("sample_type") == "bilinear" else "arg*num_args")


define(
    "UpSampling",
    upsampling,
    """scale:int[1..] num_filter:int=0 sample_type:bilinear|nearest multi_input_mode:concat|sum=concat
    num_args:int[1..] workspace:ulong=512""",
    shape=vision.upsampling,
    traits="no_cpu_float16[sample_type=bilinear]",
    initializers={"weight": '["bilinear", {}]'},
)
