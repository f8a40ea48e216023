"""The Inspector's actions in any order: all that is shown or saved is true now, and no original changes."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import mxinspect
from mxinspect import formats
from tests.support.checkpoints import tiny_model, write
from tests.widgets.clicks import Clicks

EXAMPLES = ("overflow", "loss-head", "mixed-dtypes")
# The fields that each result depends on.
READS = {"forward": ("inputs",), "diff": ("diff_params",), "export": ("export_target",)}
TYPED = {
    "inputs": ("", "batch.npz"),
    "diff_params": ("", "10"),
    "export_target": ("a.safetensors", "b.safetensors"),
    "prefix": ("x", "y"),
}


def values_in(path):
    return {array.name: array.values() for array in formats.open_model(path).arrays}


class AnyOrder(RuleBasedStateMachine, Clicks):
    def __init__(self):
        RuleBasedStateMachine.__init__(self)
        self.home = os.getcwd()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        os.chdir(self.folder)
        Clicks.__init__(self)
        for name in EXAMPLES:
            shutil.copy(mxinspect.example(name), ".")
            shutil.copy(mxinspect.example(name).replace("symbol.json", "0000.params"), f"{name}-0010.params")
        self.originals = {path: path.read_bytes() for path in self.folder.iterdir()}
        os.mkdir("inner")
        self.results, self.batch_size = {}, 1
        np.savez("batch.npz", data=np.ones((1, 1, 8, 8), "float32"))

    def teardown(self):
        os.chdir(self.home)
        shutil.rmtree(self.folder)

    @initialize(name=st.sampled_from(EXAMPLES))
    def start(self, name):
        self.open(name)

    @rule(name=st.sampled_from(EXAMPLES))
    def open(self, name):
        assert not self.act("open", path=os.path.relpath(self.folder / f"{name}-0010.params"))

    @rule(unsafe=st.booleans())
    def fix(self, unsafe):
        self.act("fix", unsafe=unsafe)

    @rule(which=st.integers(0, 2), dtype=st.sampled_from(["float32", "float64", ""]))
    def pin_a_layer(self, which, dtype):
        layers = [
            row[0] for row in self.table("nodes")["rows"] if row[1] in ("Convolution", "FullyConnected")
        ]
        self.pin(layers[which], dtype)

    @rule(dtype=st.sampled_from(["float16", "float16", "bfloat16", "float32"]))
    def cast_to(self, dtype):
        self.keeps_pins(lambda: self.cast(dtype))

    @precondition(lambda self: "overflow" in self.screen["opened"]["path"])
    @rule()
    def find_the_safe_cast(self):
        self.keeps_pins(self.search)

    def keeps_pins(self, cast):
        pins, inputs = self.screen["pins"], [each["name"] for each in self.screen["opened"]["inputs"]]
        if cast().get("tone") != "error":
            assert all(self.dtypes()[pin["label"]] == pin["dtype"] for pin in pins)
        assert [pin["label"] for pin in self.screen["pins"]] == [pin["label"] for pin in pins]
        assert [each["name"] for each in self.screen["opened"]["inputs"]] == inputs  # a fix is not undone

    @rule(action=st.sampled_from(["undo", "undo", "redo"]))
    def move(self, action):
        self.act(action)

    @rule(prefix=st.sampled_from(["x", "x", "y", None]))
    def save_as(self, prefix):
        notice = self.save(prefix or self.screen["opened"]["path"].removesuffix("-0010.params"))
        assert notice["text"].startswith("Saved") <= bool(self.screen["disk"]["savedAs"])

    @rule()
    def click_replace(self):
        """Perhaps on a question that has just gone. Only files that the fields name now may change."""
        named = (f"{self.setting('prefix')}-", self.setting("export_target"))
        others = {path: stamp for path, stamp in self.stamps().items() if not path.name.startswith(named)}
        self.replace()
        assert others.items() <= self.stamps().items()
        self.record("export")

    @rule(name=st.sampled_from(sorted(TYPED)), which=st.integers(0, 1))
    def type_in_a_field(self, name, which):
        self.type(**{name: TYPED[name][which]})

    @rule(action=st.sampled_from(["export", "export", "diff", "forward"]), keeps_files=st.booleans())
    def get_a_result(self, action, keeps_files):
        """What outdates it follows at once, since chance alone seldom puts the two side by side."""
        self.type(export_format="safetensors", inputs="batch.npz")
        self.act(action)
        self.record(action)
        (field,) = READS[action]
        typed = self.setting(field)
        self.type(**{field: next(value for value in TYPED[field] if value != typed)})
        self.each_result_is_of_this_checkpoint_and_these_fields_and_files()
        self.a_question_is_about_the_name_in_its_field()
        self.type(**{field: typed})
        if not keeps_files:
            self.rewrite_the_inputs()
            self.delete_files("*.safetensors")

    @rule(pattern=st.sampled_from(["[xy]-*.params", "*.safetensors"]))
    def delete_files(self, pattern):
        for path in self.folder.rglob(pattern):
            path.unlink()
        self.workbench.check_disk()

    @rule()
    def rewrite_the_inputs(self):
        self.batch_size += 1
        np.savez(self.folder / "batch.npz", data=np.ones((self.batch_size, 1, 8, 8), "float32"))
        self.workbench.check_disk()

    @rule(folder=st.sampled_from([".", "inner"]))
    def change_folder(self, folder):
        os.chdir(self.folder / folder)
        self.workbench.check_disk()

    def stamps(self):
        return {path: path.stat().st_mtime_ns for path in self.folder.rglob("*.*")}

    def circumstances(self, result):
        read = {name: self.setting(name) for name in READS[result]}
        return self.screen["opened"]["version"], read, self.batch_size if read.get("inputs") else None

    def record(self, result):
        """The first time that a result is seen. It is kept, so that its id is never used again."""
        if shown := self.screen[result]:
            self.results.setdefault(id(shown), (shown, self.circumstances(result)))

    @invariant()
    def each_result_is_of_this_checkpoint_and_these_fields_and_files(self):
        for result in READS:
            if shown := self.screen[result]:
                assert self.results[id(shown)][1] == self.circumstances(result)
                assert all(map(os.path.exists, shown.get("files", ())))

    @invariant()
    def a_question_is_about_the_name_in_its_field(self):
        notice = self.screen["notice"] or {}
        if action := notice.get("replace"):
            assert self.setting("prefix" if action == "save" else "export_target") in notice["text"]

    @invariant()
    def work_that_is_not_saved_is_listed(self):
        opened, listed = self.screen["opened"], [each["version"] for each in self.screen["unsaved"]]
        assert (opened["version"] in listed) == (opened["changed"] and not self.screen["disk"]["savedAs"])

    @invariant()
    def no_original_changes(self):
        assert all(path.read_bytes() == data for path, data in self.originals.items())

    @invariant()
    def what_is_shown_as_saved_is_in_the_files(self):
        if files := self.screen["disk"]["savedAs"]:
            saved = mxinspect.load(*files)
            assert dict(saved.nodes()[["name", "dtype"]].values) == self.dtypes()
            assert dict(saved.parameters()[["name", "dtype"]].values) == self.dtypes("parameters")
            # Rounded once from the file that was opened, whatever casts came between.
            opened = values_in(self.screen["opened"]["path"])
            for name, values in values_in(files[1]).items():
                assert np.array_equal(values, opened[name].astype("float64").astype(values.dtype)), name


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=25, stateful_step_count=30)


def test_the_pins_of_a_checkpoint_that_a_notebook_cast_are_taken_over():
    half = mxinspect.Checkpoint(tiny_model()).cast("float16", pin={"d*e": "float32"})
    assert [(pin["label"], len(pin["nodes"])) for pin in mxinspect.Inspector(half)._pins] == [("d*e", 1)]


def test_a_file_that_was_saved_over_no_longer_counts_as_saved(clicks):
    clicks.act("open_example", name="mixed-dtypes")
    clicks.act("fix")
    clicks.save("x")
    clicks.act("undo")
    assert clicks.save("x")["text"] == "This would replace x-0000.params and x-symbol.json."
    clicks.replace()
    clicks.act("redo")
    assert clicks.screen["opened"]["changed"] and not clicks.screen["disk"]["savedAs"]


@pytest.mark.parametrize("waits", [True, False])
def test_a_fix_that_is_asked_for_twice_is_one_step(clicks, waits):
    clicks.act("open_example", name="mixed-dtypes")
    clicks.act("fix") if waits else clicks.ask("act", action="fix", options={})
    clicks.act("fix")
    clicks.act("undo")
    assert clicks.screen["opened"]["undo"] is None


def test_uploads_pair_by_name_and_only_with_the_half_that_came_just_before(clicks, tmp_path):
    symbol, params = mxinspect.Checkpoint(tiny_model()).save("model")
    shutil.copy(symbol, "deploy.json")
    shutil.copy(params, "weights.params")
    for first, second in [(symbol, params), (params, symbol)]:  # the second time, these names are taken
        clicks.upload(first)
        assert None in clicks.screen["opened"]["files"]
        clicks.upload(second)
        assert clicks.screen["opened"]["files"] == [symbol, params]
    clicks.upload("deploy.json")
    (offer,) = clicks.upload("weights.params")["candidates"]
    assert clicks.screen["opened"]["files"] == [None, "weights.params"]
    clicks.act("open", path=offer["path"], params=offer["params"])
    assert clicks.screen["opened"]["files"] == ["deploy.json", "weights.params"]


def test_a_row_of_the_diff_or_the_plan_leads_to_its_own_node_where_names_repeat(clicks, tmp_path):
    for name, last in (("a", 2), ("b", 3)):
        builder = mxinspect.model.GraphBuilder()
        x = builder.add("_plus_scalar", "fwd", builder.variable("data"), scalar=last)
        write(
            mxinspect.model.Model(builder.finish([builder.add("_plus_scalar", "fwd", x, scalar=1)])),
            tmp_path,
            name,
        )
    clicks.act("open", path="b")
    clicks.type(diff_path="a")
    clicks.act("diff")
    assert clicks.table("diff")["nodes"] == [(1,)]
    clicks.act("preview")
    assert clicks.table("plan")["nodes"] == [(0,), (1,), (2,)]


@pytest.mark.parametrize("spelling", ['"{}"', " '{}' ", "“{}”", 'r"{}"', "uri"])
def test_a_path_is_taken_out_of_its_quotes_or_its_url(clicks, tmp_path, spelling):
    symbol = write(tiny_model(), tmp_path / "my models")
    assert not clicks.act(
        "open", path=Path(symbol).as_uri() if spelling == "uri" else spelling.format(symbol)
    )
    assert clicks.screen["opened"]["path"] == str(symbol)


def test_a_bare_params_name_that_is_nowhere_or_in_two_places_is_spoken_of(clicks, tmp_path):
    write(tiny_model(), tmp_path / "inner")
    notice = clicks.act("open", path="inner/model", params="gone.params")
    assert f"Looked for gone.params in {tmp_path} and {tmp_path / 'inner'}." in notice["text"]
    write(tiny_model("float64"), tmp_path)
    (offer,) = clicks.act("open", path="inner/model", params="model-0000.params")["candidates"]
    assert set(clicks.dtypes("parameters").values()) == {"float64"}
    assert not clicks.act("open", path=offer["path"], params=offer["params"])
    assert set(clicks.dtypes("parameters").values()) == {"float32"}


def test_the_code_runs_again_after_a_save_into_the_folder_that_was_opened(clicks, tmp_path):
    write(tiny_model(), tmp_path)
    clicks.act("open", path=".")
    clicks.cast("float64")
    clicks.save("wide.html")
    clicks.act("report")
    assert {path.name for path in tmp_path.glob("wide*")} == {
        "wide.html",
        "wide-symbol.json",
        "wide-0000.params",
    }
    exec(clicks.screen["code"], variables := {})
    assert variables["opened"].arrays["conv_weight"].dtype == "float32"
    assert "checkpoint." not in variables["ckpt"].loading_code()


def test_an_archive_of_several_checkpoints_is_surveyed(clicks, tmp_path):
    write(tiny_model(), tmp_path / "all", "single")
    write(tiny_model("float64"), tmp_path / "all", "wide")
    clicks.act("open", path=shutil.make_archive("models", "zip", "all"))
    survey = clicks.screen["survey"]
    assert survey["headline"] == "2 checkpoints: 2 ok"
    clicks.open_row("wide-symbol.json")
    assert set(clicks.dtypes("parameters").values()) == {"float64"}


def test_a_cut_at_a_repeated_name_takes_the_clicked_node_and_moves_no_pin(clicks, tmp_path):
    builder = mxinspect.model.GraphBuilder()
    x = builder.variable("data")
    for scalar in (1, 2, 3):
        x = builder.add("_plus_scalar", "fwd", x, scalar=scalar)
    clicks.act(
        "open", path=write(mxinspect.model.Model(builder.finish([builder.add("relu", "last", x)])), tmp_path)
    )
    clicks.act("set_input", name="data", shape="2x3", dtype="")
    clicks.pin("fwd")
    clicks.pin("last")
    clicks.act("start_at", version=clicks.screen["opened"]["version"], node=[2])
    nodes = clicks.workbench.history.current.model.graph.nodes
    assert [node.attrs["scalar"] for node in nodes if node.name == "fwd"] == ["3"]
    assert [pin["label"] for pin in clicks.screen["pins"]] == ["last"]
