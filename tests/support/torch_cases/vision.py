"""Cases for resampling, detection and pictures."""

import numpy as np

from tests.support.torch_cases.drawing import case


def image(d, batch=2):
    return d.values((batch, d.int(1, 3), *d.ints(2, 3, 6)))


@case("UpSampling")
def up_sampling(d):
    x, scale = image(d, 1), d.int(1, 4)
    if d.flag():
        kernel = 2 * scale - scale % 2
        attrs = {"sample_type": "bilinear", "num_filter": x.shape[1], "num_args": 2}
        return [x, d.values((x.shape[1], 1, kernel, kernel))], {**attrs, "scale": scale}
    inputs = [x, d.values((*x.shape[:2], x.shape[2] * scale, x.shape[3] * scale))][: d.int(1, 2)]
    attrs = {"sample_type": "nearest", "num_args": len(inputs), "multi_input_mode": d.one(..., "sum")}
    return inputs, {**attrs, "scale": scale}


@case("_contrib_BilinearResize2D")
def resize(d):
    corners = {"align_corners": d.one(..., False)}
    if d.int(0, 3) == 0:
        return [image(d), image(d)], {**corners, "mode": "like"}
    scales = {"scale_height": d.one(0.7, 1.5, 2), "scale_width": d.one(0.7, 1.4, 2)}
    if d.int(0, 2) == 0:
        mode = d.one("odd_scale", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up")
        return [image(d)], {**corners, "mode": mode, **(scales if mode == "odd_scale" else {})}
    return [image(d)], {**corners, **d.one(scales, {"height": d.int(1, 9), "width": d.int(1, 9)})}


@case("GridGenerator")
def grid(d):
    if d.flag():
        return [d.values((2, 6))], {"transform_type": "affine", "target_shape": d.ints(2, 2, 5)}
    return [d.values((2, 2, *d.ints(2, 2, 5)))], {"transform_type": "warp"}


@case("BilinearSampler")
def sampler(d):
    return [image(d), d.values((2, 2, *d.ints(2, 1, 4)), -1.3, 1.3)], {}


@case("SpatialTransformer")
def transformer(d):
    attrs = {"transform_type": "affine", "sampler_type": "bilinear", "target_shape": d.ints(2, 2, 5)}
    return [image(d), d.values((2, 6), -1, 1)], attrs


def boxes(d, *shape):
    corner = d.values((*shape, 2), 0.5, 1.5)
    return np.concatenate([corner, corner + d.values((*shape, 2), 0.25, 1.5)], -1)


FORMATS = (..., "corner", "center")


@case("_contrib_box_iou")
def iou(d):
    return [boxes(d, *d.shape(1, 2)), boxes(d, *d.shape(1, 2))], {"format": d.one(*FORMATS)}


@case("_contrib_box_decode")
def decode(d):
    count = d.int(1, 5)
    attrs = {f"std{number}": d.one(..., d.float(0.1, 1)) for number in range(4)}
    attrs.update(clip=d.one(..., 0.5), format=d.one(*FORMATS))
    return [d.values((2, count, 4)), boxes(d, 1, count)], attrs


@case("_contrib_box_nms")
def nms(d):
    shape = (*d.shape(0, 1), d.int(1, 20))
    classes, scores = d.whole((*shape, 1), 0, 2), d.distinct((*shape, 1)) + 0.125
    attrs = {
        "overlap_thresh": d.float(0.1, 0.7),
        "valid_thresh": d.one(..., 0.1),
        "topk": d.one(..., d.int(1, 8)),
        "id_index": d.one(..., 0, 0),
        "background_id": d.one(..., 1),
        "force_suppress": d.one(..., True),
        "in_format": d.one(*FORMATS),
        "out_format": d.one(*FORMATS),
    }
    return [np.concatenate([classes, scores, boxes(d, *shape)], -1)], attrs


@case("_contrib_MultiBoxPrior")
def prior(d):
    attrs = {
        "sizes": d.one(..., (0.2,), (0.3, 0.7)),
        "ratios": d.one(..., (1, 2, 0.5), (2, 3)),
        "clip": d.one(..., True),
        "steps": d.one(..., (0.25, 0.125)),
        "offsets": d.one(..., (0.25, 0.75)),
    }
    return [image(d, 1)], attrs


@case("_contrib_MultiBoxDetection")
def detection(d):
    batch, count = d.int(1, 2), d.int(2, 14)
    chances = d.distinct((batch, d.int(2, 4), count)) / 2 + 0.5
    attrs = {
        "clip": d.one(..., False),
        "threshold": d.one(..., 0.5, 0.6),
        "background_id": d.one(..., 1),
        "nms_threshold": d.one(..., 0.21, 0.33, 0),
        "force_suppress": d.one(..., True),
        "variances": d.one(..., (0.2, 0.1, 0.3, 0.4)),
        "nms_topk": d.one(..., d.int(1, 8)),
    }
    return [chances, d.values((batch, 4 * count)), boxes(d, 1, count) / 2.5 - 0.125], attrs


@case("_contrib_Proposal _contrib_MultiProposal")
def proposal(d):
    batch, (height, width) = d.int(1, 3) if "Multi" in d.op else 1, d.ints(2, 4, 6)
    stride, scales, ratios = d.one(4, 7, 16), d.one((2,), (1.5, 3)), d.one((1,), (0.5, 1, 2))
    kinds, cells = len(scales) * len(ratios), (height - 1) * (width - 1)
    pictures = [[stride * size - d.int(0, stride) for size in (height, width)] + [1.25] for _ in range(batch)]
    attrs = {"feature_stride": stride, "scales": scales, "ratios": ratios, "threshold": d.one(..., 0.31)}
    # Boxes that are too small or lie in the padding all score -1, and MXNet leaves their order open.
    attrs.update(rpn_pre_nms_top_n=d.int(2, kinds * cells // 2), rpn_min_size=d.one(0, stride))
    attrs.update(rpn_post_nms_top_n=d.int(1, 12), output_score=d.one(..., True), iou_loss=d.one(..., True))
    chances = d.distinct((batch, 2 * kinds, height, width)) / 32 + 0.5
    offsets = d.values((batch, 4 * kinds, height, width), -0.5, 0.5)
    return [chances, offsets, np.array(pictures, "float32")], attrs


def regions(d, least=0):
    """Some reach beyond the picture. For an image of -1, only ROIPooling is defined on a CPU."""
    count = d.int(1, 4)
    return np.concatenate([d.whole((count, 1), least, 1), boxes(d, count) * 4 - 4], -1)


@case("_contrib_ROIAlign")
def roi_align(d):
    size, sensitive = d.ints(2, 1, 3), d.one(..., ..., True)
    x = image(d) if sensitive is ... else d.values((2, d.int(1, 2) * size[0] * size[1], *d.ints(2, 3, 6)))
    attrs = {"pooled_size": size, "spatial_scale": d.one(1, 0.5, 0.25), "position_sensitive": sensitive}
    return [x, regions(d)], {**attrs, "sample_ratio": d.one(..., 2), "aligned": d.one(..., True)}


@case("ROIPooling")
def roi_pooling(d):
    return [image(d), regions(d, -1)], {"pooled_size": d.ints(2, 1, 3), "spatial_scale": d.one(1, 0.5, 0.75)}


@case("_contrib_PSROIPooling")
def position_sensitive_pooling(d):
    size, groups, channels = d.int(1, 3), d.one(..., 1, 2), d.int(1, 2)
    x = d.values((2, channels * (size if groups is ... else groups) ** 2, *d.ints(2, 3, 6)))
    attrs = {"pooled_size": size, "group_size": groups, "output_dim": channels}
    return [x, regions(d)], {**attrs, "spatial_scale": d.one(1, 0.5, 0.75)}


@case("_contrib_DeformableConvolution _contrib_ModulatedDeformableConvolution")
def deformable_convolution(d):
    x, groups, movers, bias = d.values((2, 4, *d.ints(2, 5, 7))), d.int(1, 2), d.int(1, 2), d.flag()
    kernel, stride, dilate, pad = d.ints(2, 1, 3), d.ints(2, 1, 2), d.ints(2, 1, 2), d.ints(2, 0, 1)
    extent = [
        (x.shape[2 + i] + 2 * pad[i] - dilate[i] * (kernel[i] - 1) - 1) // stride[i] + 1 for i in (0, 1)
    ]
    taps = movers * kernel[0] * kernel[1]
    masks = [d.values((2, taps, *extent), 0, 1)] * ("Modulated" in d.op)
    arrays = [d.values((2, 4 // groups, *kernel)), d.values(2)][: 1 + bias]
    attrs = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad, "no_bias": not bias}
    attrs.update(num_filter=2, num_group=groups, num_deformable_group=movers)
    return [x, d.values((2, 2 * taps, *extent)), *masks, *arrays], attrs


def picture(d, *dtypes):
    return d.whole((*d.one((), (2,)), *d.ints(2, 3, 6), d.one(1, 3)), 0, 255).astype(d.one(*dtypes))


@case("_image_to_tensor")
def to_tensor(d):
    return [picture(d, "uint8", "float32")], {}


@case("_image_flip_left_right _image_flip_top_bottom")
def flip(d):
    """MXNet does not write the middle line of an odd number."""
    shape = (2 * d.int(1, 3), 2 * d.int(1, 3), d.one(1, 3))
    return [d.whole(shape, 0, 255).astype(d.one("uint8", "float32"))], {}


@case("_image_normalize")
def normalize(d):
    x = np.ascontiguousarray(np.moveaxis(picture(d, "float32"), -1, -3)) / 256
    mean, std = (tuple(d.float(0.2, 0.6) for _ in range(d.one(1, x.shape[-3]))) for _ in range(2))
    return [x], {"mean": mean, "std": std}


@case("_image_crop")
def crop_picture(d):
    attrs = {"x": d.int(0, 1), "y": d.int(0, 1), "width": d.int(1, 2), "height": d.int(1, 2)}
    return [picture(d, "uint8", "float32")], attrs


@case("_image_resize")
def resize_picture(d):
    return [picture(d, "float32")], {"size": d.ints(d.int(1, 2), 1, 9), "keep_ratio": d.one(..., True)}


@case("_contrib_DeformablePSROIPooling")
def deformable_pooling(d):
    size, groups, classes, parts = d.int(1, 3), d.int(1, 2), d.int(1, 2), d.one(..., 1, 2)
    channels, rois = classes * d.int(1, 2), regions(d)
    x = d.values((2, channels * groups**2, *d.ints(2, 3, 6)))
    shifts = d.one([], *[[d.values((len(rois), 2 * classes, *[size if parts is ... else parts] * 2))]] * 2)
    attrs = {"pooled_size": size, "group_size": groups, "output_dim": channels, "part_size": parts}
    attrs |= {"no_trans": not shifts, "trans_std": 0.1, "sample_per_part": d.one(..., 2, 4)}
    return [x, rois, *shifts], {**attrs, "spatial_scale": d.one(1, 0.5, 0.75)}


@case("Correlation")
def correlation(d):
    shape = (2, d.int(1, 3), *d.ints(2, 9, 11))
    attrs = {"kernel_size": d.one(..., 3), "max_displacement": d.one(..., 0, 2, 3), "pad_size": d.int(0, 3)}
    attrs |= {"stride1": d.one(..., 2), "stride2": d.one(..., 2), "is_multiply": d.one(..., False)}
    return [d.values(shape), d.values(shape)], attrs
