"""What a reviewer is handed: to_dict(), `cast --json` and the report."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import mxinspect
from mxinspect.cli import main

NET, INPUTS, LABELS = map(mxinspect.example, ["overflow", "digits-inputs", "digits-labels"])


@pytest.fixture(scope="module")
def proven(needs_mxnet):
    net = mxinspect.load(NET)
    plan = net.plan("float16", tolerance=0.01, inputs=INPUTS, labels=LABELS, device="cpu")
    return net, plan


def digests(entries):
    return {os.path.basename(entry["path"]): entry["sha256"] for entry in entries}


def digest(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def strict(result):
    return json.loads(json.dumps(result.to_dict(), allow_nan=False))


def test_a_search_records_all_that_it_rests_on(proven):
    _, plan = proven
    record = strict(plan)
    files = [NET, NET.replace("-symbol.json", "-0000.params"), INPUTS, LABELS]
    assert digests(record["files"]) == {os.path.basename(path): digest(path) for path in files}
    assert (record["engine"], record["device"], record["tolerance"]) == ("mxnet", "cpu", 0.01)
    assert "digits-inputs.npz" in record["inputs"] and not record["random_inputs"]
    assert 0 < record["held_out_error"] <= 0.01 and 0 < record["error"] <= 0.01
    assert record["scores"][0]["name"] == "accuracy" and record["scores"][0]["value"] > 0.9
    kept = {entry["name"]: entry for entry in record["kept"]}
    assert (
        kept["norm_square"]["dtype"] == "float32" and "float16 ends at 65504" in kept["norm_square"]["reason"]
    )
    assert record["layers"][-1]["error"] == pytest.approx(record["error"], rel=0.05)


def test_a_plain_plan_claims_no_run():
    record = strict(mxinspect.load(NET).plan("float16", pin={"logits_fwd": "float32"}, prove=False))
    assert (record["tolerance"], record["error"], record["engine"], record["layers"]) == (
        None,
        None,
        None,
        [],
    )
    assert "logits_fwd" in [entry["name"] for entry in record["kept"]]


def test_a_comparison_that_is_not_finite_is_still_json(proven):
    net, plan = proven
    digits = mxinspect.load(mxinspect.example("digits"))
    record = strict(
        digits.compare(digits.cast("float16"), np.full((2, 1, 8, 8), 6e4, "float32"), device="cpu")
    )
    assert (record["ok"], record["error"]) == (False, None) and any(x["inf"] for x in record["layers"])
    assert strict(net.compare(net.cast(plan), INPUTS))["kept"] == strict(plan)["kept"]


def test_cast_prints_only_json_and_names_what_it_wrote(needs_mxnet, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = ["cast", NET, "--to", "float16", "--tolerance", "0.01", "--inputs", INPUTS, "--json"]
    assert main([*command, "-o", "out", "--report", "out.html"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["ok"] and record["layers"] and record["kept"]
    assert digests(record["written"]) == {x: digest(x) for x in ("out-symbol.json", "out-0000.params")}
    assert digest(INPUTS) in Path("out.html").read_text()
    assert main([*command, "-o", "second", "--report", "out.html"]) == 2
    assert not os.path.exists("second-symbol.json")


def test_the_report_of_a_cast_holds_its_proof(proven, page, tmp_path):
    net, plan = proven
    narrow = net.cast(plan)
    html = Path(narrow.report(tmp_path / "report.html", evidence=[narrow.forward(INPUTS), plan]))
    assert os.path.dirname(NET) not in html.read_text()
    page.goto(html.as_uri())
    expect(page.locator(".evidence")).to_have_count(2)
    for said in ("tolerance of 0.01", "held out", "Accuracy on", "MXNet", "norm_square", digest(INPUTS)):
        expect(page.locator(".evidence").first).to_contain_text(said)
    page.get_by_text("Errors by layer").click()
    layers = page.locator("[data-table^='Errors by layer'] tbody tr")
    expect(layers).to_have_count(len(plan.comparison.layers))


def test_a_proof_does_not_outlast_a_further_cast(proven, tmp_path):
    net, plan = proven
    mixed = net.cast(plan)
    again = mixed.cast(mixed.plan("float16", prove=False))
    html = Path(again.report(tmp_path / "report.html")).read_text()
    evidence = html[html.index("<h2>Evidence") :]
    assert "Activations are unchecked" in evidence and "within the tolerance" not in evidence
    with pytest.raises(mxinspect.WrongCall, match="evidence takes"):
        net.report(tmp_path / "other.html", evidence="plan")
