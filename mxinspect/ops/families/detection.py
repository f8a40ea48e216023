"""Boxes, anchors and regions."""

from mxinspect.ops import conflicts
from mxinspect.ops.catalogue import define
from mxinspect.ops.families.shared import FLOAT32, PROPOSAL
from mxinspect.ops.shapes import (
    vision,
)

define(
    "_contrib_box_nms|_contrib_box_non_maximum_suppression",
    "data",
    """overlap_thresh:float=0.5 valid_thresh:float=0 topk:int=-1 coord_start:int=2 score_index:int=1
    id_index:int=-1 background_id:int=-1 force_suppress:bool=False in_format:center|corner=corner
    out_format:center|corner=corner""",
    shape=vision.suppress_boxes,
    traits="ranks",
    conflicts=conflicts.box_columns,
)
define(
    "ROIPooling|_npx_roi_pooling",
    "data rois",
    "pooled_size:shape spatial_scale:float[0..1]",
    shape=vision.region_pooling,
    conflicts=conflicts.region_window,
    traits="pooling",
)
define(
    "_contrib_PSROIPooling",
    "data rois",
    "spatial_scale:float[0..1] output_dim:int pooled_size:int group_size:int=0",
    shape=vision.position_sensitive_pooling,
    traits="pooling",
)
define(
    "_contrib_ROIAlign",
    "data rois",
    """pooled_size:shape spatial_scale:float[0..1] sample_ratio:int=-1 position_sensitive:bool=False
    aligned:bool=False""",
    shape=vision.region_pooling,
    conflicts=conflicts.region_window,
    traits="skips_regions",
)
define(
    "_contrib_RROIAlign",
    "data rois",
    "pooled_size:shape spatial_scale:float[0..1] sampling_ratio:int=-1",
    shape=vision.rotated_region_pooling,
    conflicts=conflicts.region_window,
)
define(
    "_contrib_DeformablePSROIPooling",
    "data rois trans:any[!no_trans]",
    """spatial_scale:float[0..1] output_dim:int group_size:int pooled_size:int part_size:int=0
    sample_per_part:int=1 trans_std:float[0..1]=0 no_trans:bool=False""",
    shape=vision.position_sensitive_pooling,
    traits="pooling",
    conflicts=conflicts.at_least(0, "part_size"),
)
define("_contrib_box_iou", "lhs rhs", "format:center|corner=corner", shape=vision.overlaps)
define(
    "_contrib_box_decode",
    "data anchors",
    "std0:float=1 std1:float=1 std2:float=1 std3:float=1 clip:float=-1 format:center|corner=center",
    shape=vision.decode_boxes,
)
define(
    "_contrib_box_encode",
    "samples #matches anchors refs means stds -> targets masks",
    shape=vision.encode_boxes,
)
define(
    "_contrib_bipartite_matching",
    "data -> #rows #columns",
    "is_ascend:bool=False threshold:float topk:int=-1",
    shape=vision.matching,
)
define(
    "_contrib_MultiBoxPrior|_npx_multibox_prior",
    "data",
    "sizes:floats=(1) ratios:floats=(1) clip:bool=False steps:floats=(-1,-1) offsets:floats=(0.5,0.5)",
    shape=vision.anchors,
    accepts=FLOAT32,
)
define(
    "_contrib_MultiBoxDetection|_npx_multibox_detection",
    "cls_prob loc_pred anchor",
    """clip:bool=True threshold:float=0.01 background_id:int=0 nms_threshold:float=0.5
    force_suppress:bool=False variances:floats=(0.1,0.1,0.2,0.2) nms_topk:int=-1""",
    shape=vision.detections,
    traits="ranks",
    accepts=FLOAT32,
)
define(
    "_contrib_MultiBoxTarget|_npx_multibox_target",
    "anchor label cls_pred -> loc_target loc_mask cls_target",
    """overlap_threshold:float=0.5 ignore_label:float=-1 negative_mining_ratio:float=-1
    negative_mining_thresh:float=0.5 minimum_negative_samples:int=0 variances:floats=(0.1,0.1,0.2,0.2)""",
    shape=vision.detection_targets,
    accepts=FLOAT32,
)
define(
    "_contrib_Proposal",
    "cls_prob bbox_pred im_info -> output score[output_score]",
    PROPOSAL,
    shape=vision.proposals,
    traits="ranks",
    accepts=FLOAT32,
)
define(
    "_contrib_MultiProposal",
    "cls_prob bbox_pred im_info -> output score[output_score]",
    PROPOSAL,
    shape=vision.proposals_of_a_batch,
    traits="ranks",
    accepts=FLOAT32,
)
