"""Decoding and augmenting images."""

from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define
from mxinspect.ops.families.shared import WIDE_FLOATS
from mxinspect.ops.shapes import (
    vision,
)

define(
    "_image_adjust_lighting|_npx__image_adjust_lighting", "data", "alpha:floats", shape=vision.augment_picture
)
define(
    "_image_crop|_npx__image_crop",
    "data",
    "x:int y:int width:int height:int",
    shape=vision.crop_picture,
    conflicts=conflicts.all_of(conflicts.at_least(0, "x", "y"), conflicts.at_least(1, "width", "height")),
)
define(
    """_image_flip_left_right|_npx__image_flip_left_right
    _image_flip_top_bottom|_npx__image_flip_top_bottom""",
    "data",
    shape=vision.augment_picture,
)
define(
    """_image_random_flip_left_right|_npx__image_random_flip_left_right
    _image_random_flip_top_bottom|_npx__image_random_flip_top_bottom""",
    "data",
    shape=vision.augment_picture,
    traits="random",
)
define("_imdecode", "data")
define(
    "_image_normalize|_npx__image_normalize",
    "data",
    "mean:floats=(0,0,0,0) std:floats=(1,1,1,1)",
    shape=vision.normalize_picture,
)
define(
    """_image_random_brightness|_npx__image_random_brightness
    _image_random_contrast|_npx__image_random_contrast _image_random_hue|_npx__image_random_hue
    _image_random_saturation|_npx__image_random_saturation""",
    "data",
    "min_factor:float[0..] max_factor:float[0..]",
    shape=vision.augment_picture,
    traits="random",
)
define(
    "_image_random_color_jitter|_npx__image_random_color_jitter",
    "data",
    "brightness:float contrast:float saturation:float hue:float",
    shape=vision.augment_picture,
    traits="random",
)
define(
    "_image_random_lighting|_npx__image_random_lighting",
    "data",
    "alpha_std:float=0.05",
    shape=vision.augment_picture,
    traits="random",
)
define(
    "_image_resize|_npx__image_resize",
    "data",
    "size:ints=() keep_ratio:bool=False interp:int=1",
    shape=vision.resize_picture,
    kernels=WIDE_FLOATS,
    conflicts=conflicts.picture_size,
)
define(
    "_cvcopyMakeBorder",
    "data",
    "top:int bot:int left:int right:int type:int=0 value:double=0 values:doubles=()",
    kernels=WIDE_FLOATS,
)
define("_cvimdecode|_npi_cvimdecode", "data", "flag:int[0..]=1 to_rgb:bool=True")
define("_cvimread|_npi_cvimread", "", "filename:text flag:int[0..]=1 to_rgb:bool=True")
define("_cvimresize|_npi_cvimresize", "data", "w:int[1..] h:int[1..] interp:int=1", kernels=WIDE_FLOATS)
define("_image_to_tensor|_npx__image_to_tensor", "data:any -> output:float32", shape=vision.to_tensor)
