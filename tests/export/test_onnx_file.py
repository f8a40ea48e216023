"""The ONNX file itself: its graph, its free sizes, its bytes and its refusals."""

import subprocess
import sys
import tracemalloc

import numpy as np
import onnx
import onnxruntime
import pytest

import mxinspect
from mxinspect import formats
from mxinspect.backends.onnx import streaming
from mxinspect.backends.onnx.exported import check, open_export
from mxinspect.errors import Cancelled, CannotRepair, CannotSave, RunFailed, WrongCall
from mxinspect.export import onnx_file
from mxinspect.model import Array, GraphBuilder, InputSpec, Model
from mxinspect.progress import Progress
from tests.support.checkpoints import TINY_INPUT, model_of, random_arrays, tiny_model, write
from tests.support.torch_oracle import error_of, in_mxnet


def exported(model, folder, opset=None, progress=None, **shapes):
    path = str(folder / "model.onnx")
    model = model._replace(inputs={name: InputSpec(shape) for name, shape in shapes.items()})
    draft = onnx_file.draft(model, path, opset, progress or Progress())
    formats.write_files(draft.files, overwrite=True)
    return draft, path


def values(dtype="float32", **shapes):
    return {
        name: np.random.RandomState(0).uniform(1, 4, shape).astype(dtype) for name, shape in shapes.items()
    }


def sizes(described):
    return [x.dim_param or x.dim_value for x in described.type.tensor_type.shape.dim]


def test_the_graph_is_what_a_person_would_write_and_keeps_its_names(mx, tmp_path):
    model = tiny_model()
    draft, path = exported(model, tmp_path, data=TINY_INPUT)
    graph = onnx.load(path).graph
    assert [(node.name, node.op_type) for node in graph.node] == [
        ("conv", "Conv"),
        ("bn", "BatchNormalization"),
        ("relu", "Relu"),
        ("pool", "MaxPool"),
        ("dense/Flatten", "Flatten"),
        ("dense", "Gemm"),
    ]
    assert {x.name: sizes(x) for x in (*graph.input, *graph.output)} == {
        "data": ["batch", 3, "height", "width"],
        "dense_output": ["batch", 5],
    }
    saved = {x.name: onnx.numpy_helper.to_array(x).tolist() for x in graph.initializer}
    assert saved == {x.name: x.values().tolist() for x in model.arrays}
    assert (draft.notes, draft.guessed, draft.outputs) == ([], "", {"dense_output": ("batch", 5)})
    feeds = values(data=(3, 3, 8, 9))
    assert error_of(open_export(path)(feeds), in_mxnet(mx, model, feeds)) < 1e-5


def test_onnx_runtime_folds_a_batch_norm_into_a_convolution_that_has_no_bias(mx, tmp_path):
    symbol = mx.sym.BatchNorm(convolved(mx.sym, no_bias=True))
    path = exported(model_of(symbol, random_arrays(symbol, data=TINY_INPUT)), tmp_path)[1]
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    assert [node.op_type for node in onnx.load(tmp_path / "optimised.onnx").graph.node] == ["Conv"]


def convolved(sym, **options):
    return sym.Convolution(sym.var("data"), kernel=(3, 3), pad=(1, 1), num_filter=2, name="conv", **options)


def halved(sym, x):
    return sym.Pooling(x, kernel=(2, 2), stride=(2, 2))


def embedded(sym):
    return sym.Embedding(sym.var("data"), input_dim=5, output_dim=4, name="words")


PICTURE, FREE_PICTURE = (1, 3, 8, 12), ("batch", 3, "height", "width")
FREE_SIZES = {
    "global pooling": (
        lambda sym: sym.FullyConnected(sym.Pooling(convolved(sym), global_pool=True), num_hidden=2),
        PICTURE,
        FREE_PICTURE,
    ),
    "a last window that overhangs": (
        lambda sym: sym.Pooling(convolved(sym), kernel=(3, 3), stride=(2, 2), pooling_convention="full"),
        PICTURE,
        FREE_PICTURE,
    ),
    "a decoder that meets its encoder": (
        lambda sym: (x := convolved(sym)) + sym.UpSampling(halved(sym, x), scale=2, sample_type="nearest"),
        PICTURE,
        FREE_PICTURE,
    ),
    "a width that is written down": (
        lambda sym: sym.broadcast_add(convolved(sym), sym.ones((1, 1, 1, 12))),
        PICTURE,
        ("batch", 3, "height", 12),
    ),
    "a batch that is written down": (
        lambda sym: sym.FullyConnected(sym.reshape(embedded(sym), (2, 12)), num_hidden=2),
        (2, 3),
        (2, 3),
    ),
    "a sequence": (
        lambda sym: sym.FullyConnected(embedded(sym), num_hidden=2, flatten=False),
        (1, 3),
        ("batch", "sequence"),
    ),
    "a size that an operator needs": (
        lambda sym: sym.Deconvolution(convolved(sym), kernel=(2, 2), target_shape=(9, 13), num_filter=1),
        PICTURE,
        ("batch", 3, 8, 12),
    ),
}


@pytest.mark.parametrize("name", FREE_SIZES)
def test_a_size_is_free_just_where_the_graph_allows(mx, tmp_path, name):
    build, example, expected = FREE_SIZES[name]
    symbol = build(mx.sym)
    model = model_of(symbol, random_arrays(symbol, data=example))
    draft, path = exported(model, tmp_path, data=example)
    assert draft.inputs == {"data": expected}
    assert bool(draft.notes) == (name == "a size that an operator needs")
    assert "Shape" not in {node.op_type for node in onnx.load(path).graph.node}
    other = [size if size == free else 2 * size + 2 for size, free in zip(example, expected, strict=True)]
    for feeds in values(data=example), values(data=other):
        assert error_of(open_export(path)(feeds), in_mxnet(mx, model, feeds)) < 1e-5


def test_inputs_share_the_batch_and_a_repeated_name_or_output_is_kept_apart(tmp_path):
    builder = GraphBuilder()
    a, b = builder.variable("a"), builder.variable("b")
    total = builder.add("broadcast_add", "fwd", builder.add("relu", "fwd", a), b)
    draft, path = exported(Model(builder.finish([total, total, a]), ()), tmp_path, a=(2, 3), b=(2, 1))
    assert draft.inputs == {"a": ("batch", "features"), "b": ("batch", "features_2")}
    assert [x.name for x in onnx.load(path).graph.output] == ["fwd_output", "fwd_output_2", "a_2"]
    feeds = values(a=(5, 3), b=(5, 1))
    assert error_of(open_export(path)(feeds), [*[feeds["a"] + feeds["b"]] * 2, feeds["a"]]) == 0


def test_float16_stays_so_beside_batch_norms_float32(tmp_path):
    model = tiny_model("float16")
    path = exported(model, tmp_path)[1]
    saved = {x.name: onnx.numpy_helper.to_array(x).dtype.name for x in onnx.load(path).graph.initializer}
    assert saved == {x.name: x.dtype for x in model.arrays}
    (output,) = open_export(path)(values("float16", data=TINY_INPUT))
    wide = open_export(exported(tiny_model(), tmp_path)[1])(values(data=TINY_INPUT))
    assert output.dtype == "float16" and error_of([output], wide) < 5e-3


def dense_chain(layers, width, weights):
    """With flatten=False each weight is transposed. There are `weights` of them, used in turn."""
    builder, matrix = GraphBuilder(), np.eye(width, k=1, dtype="float32")
    x, variables = builder.variable("data"), [builder.variable(f"w{n}") for n in range(weights)]
    for n in range(layers):
        attrs = {"num_hidden": width, "flatten": False, "no_bias": True}
        x = builder.add("FullyConnected", f"dense{n}", x, variables[n % weights], **attrs)
    return Model(builder.finish([x]), tuple(Array.of(f"w{n}", matrix) for n in range(weights)))


def test_a_rearranged_weight_that_layers_share_is_saved_once(tmp_path):
    path = exported(dense_chain(6, 16, 2), tmp_path, data=(1, 2, 16))[1]
    assert [x.name for x in onnx.load(path).graph.initializer] == ["w0", "w1"]


def test_the_weights_are_never_all_in_memory(tmp_path):
    model = dense_chain(24, 512, 24)
    exported(dense_chain(1, 8, 1), tmp_path, data=(1, 2, 8))  # for its imports
    tracemalloc.start()
    exported(model, tmp_path, data=(1, 2, 512))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "model.onnx").stat().st_size / 4


def test_above_the_limit_the_weights_go_to_a_file_that_moves_with_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "LARGEST_FILE", 1 << 20)
    draft, path = exported(dense_chain(3, 515, 3), tmp_path / "made", data=(1, 2, 515))
    assert list(draft.files) == [path, f"{path}.data"]
    assert "model.onnx.data" in draft.notes[-1]
    moved = (tmp_path / "made").rename(tmp_path / "moved") / "model.onnx"
    assert moved.stat().st_size < 2000
    feeds = values(data=(2, 2, 515))
    assert np.array_equal(open_export(str(moved))(feeds)[0][..., :-3], feeds["data"][..., 3:])


def test_the_weights_file_of_an_earlier_export_goes_on_overwrite(tmp_path, monkeypatch):
    ckpt, target = mxinspect.load(write(dense_chain(1, 32, 1), tmp_path)), tmp_path / "out/m.onnx"
    with monkeypatch.context() as patch:
        patch.setattr(streaming, "LARGEST_FILE", 1000)
        ckpt.export(target, prove=False)
    assert sorted(x.name for x in target.parent.iterdir()) == ["m.onnx", "m.onnx.data"]
    ckpt.export(target, prove=False, overwrite=True)
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("opset", [13, 21])
def test_the_opset_is_the_one_asked_for(tmp_path, opset):
    path = exported(tiny_model(), tmp_path, opset)[1]
    assert [x.version for x in onnx.load(path).opset_import] == [opset]
    assert open_export(path)(values(data=TINY_INPUT))[0].shape == (1, 5)


@pytest.mark.parametrize("opset", [0, 12, 99, 17.0, "17", True])
def test_an_unknown_opset_is_refused_with_those_that_are_known(tmp_path, opset):
    with pytest.raises(WrongCall, match=r"cannot be written; choose one from 13 to 2\d\.$"):
        exported(tiny_model(), tmp_path, opset)


def test_an_opset_that_lacks_an_operator_names_one_that_has_it(tmp_path):
    builder = GraphBuilder()
    warp = builder.add("BilinearSampler", "warp", builder.variable("data"), builder.variable("grid"))
    with pytest.raises(CannotRepair, match=r"warp .*opset 13 has no GridSample; export with opset 16\.$"):
        exported(Model(builder.finish([warp]), ()), tmp_path, 13, data=(1, 1, 4, 4), grid=(1, 2, 3, 3))


def test_an_opset_in_which_onnx_runtime_lacks_a_kernel_is_refused(tmp_path):
    builder = GraphBuilder()
    inputs = builder.variable("data"), builder.variable("rois")
    pooled = builder.add("ROIPooling", "regions", *inputs, pooled_size=(2, 2), spatial_scale=1)
    model, shapes = Model(builder.finish([pooled]), ()), {"data": (1, 1, 4, 4), "rois": (3, 5)}
    try:
        path = exported(model, tmp_path, 22, **shapes)[1]
    except CannotRepair as refusal:
        assert str(refusal).endswith("has no MaxRoiPool in this opset; export with an earlier one.")
    else:  # a later release may have it
        open_export(path)


@pytest.mark.parametrize("dtype", ["float64", "bfloat16"])
def test_a_dtype_that_onnx_runtime_cannot_run_gets_one_line_with_the_remedy(tmp_path, dtype):
    line = rf"^net.json: nothing was exported. conv \(Convolution\).* {dtype}; cast .*--to float32\)\.$"
    with pytest.raises(CannotRepair, match=line):
        exported(tiny_model(dtype)._replace(symbol_path="net.json"), tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_float64_is_written_where_onnx_runtime_has_the_kernels(tmp_path):
    model = dense_chain(1, 16, 1)
    model = model._replace(arrays=tuple(x.astype("float64") for x in model.arrays))
    feeds = values("float64", data=(1, 2, 16))
    (output,) = open_export(exported(model, tmp_path, data=(1, 2, 16))[1])(feeds)
    assert np.array_equal(output[..., :-1], feeds["data"][..., 1:])


def test_a_name_that_onnx_could_not_open_is_refused(tmp_path):
    with pytest.raises(WrongCall, match="not UTF-8"):
        onnx_file.draft(tiny_model(), str(tmp_path / "caf\udce9.onnx"), None, Progress())


def test_a_short_array_or_a_cancel_leaves_no_file(tmp_path):
    model = tiny_model()
    short = model.arrays[0]._replace(source=model.arrays[1].source)
    with pytest.raises(CannotSave, match="conv_weight do not fit"):
        exported(model._replace(arrays=(short, *model.arrays[1:])), tmp_path)
    progress = Progress(lambda message, share: share and progress.cancel())
    with pytest.raises(Cancelled):
        exported(model, tmp_path, progress=progress)
    assert list(tmp_path.iterdir()) == []


def test_the_full_checker_sees_a_wrong_shape_and_a_wrong_feed_is_one_line(tmp_path):
    path = exported(tiny_model(), tmp_path)[1]
    with pytest.raises(RunFailed, match=r"^Got invalid dimensions for input: data [^\n]*$"):
        open_export(path)(values(data=(1, 4, 8, 8)))
    proto = onnx.load(path)
    proto.graph.output[0].type.tensor_type.shape.dim[1].dim_value = 6
    onnx.save(proto, path)
    with pytest.raises(RunFailed, match="checker refuses the file"):
        check(path)


def test_asking_what_is_supported_loads_nothing_heavy():
    script = (
        "import sys, mxinspect.export.onnx_file; print({'numpy', 'onnx', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
