"""Runs the code of the README and of the jobs page, in order, as a reader would."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from mxinspect import example, load
from tests.support import own_operators
from tests.support.checkpoints import write

ROOT = Path(__file__).parents[2]

# One IPython runs a page's cells, and prints after them the numbers of those that raised.
RUNNER = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell

if __name__ == "__main__":
    sys.path.insert(0, "")
    shell = InteractiveShell.instance()
    results = [shell.run_cell(cell) for cell in json.loads(sys.argv[1])]
    print("raised:", [number for number, result in enumerate(results) if not result.success])
"""
IMPORTING_SCRIPT = """
import mxnet as mx
net = mx.gluon.SymbolBlock.imports("model-symbol.json", ["data"], "model-0000.params")
assert net(mx.nd.ones((1, 1, 8, 8))).shape == (1, 10)
"""
OWN_BLOCK = """
from mxnet.gluon import nn

def build():
    net = nn.HybridSequential()
    net.add(nn.Dense(4, in_units=5), nn.Dense(2, in_units=4))
    return net
"""


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)


def as_cell(language, code):
    if language == "sh":
        return f"import subprocess; subprocess.run(['bash', '-ec', {code!r}], check=True)"
    if file := re.match(r"# (\w+\.py)\n", code):
        return f"%%writefile {file[1]}\n{code}"
    return code


def run(snippets, folder):
    """Gives all that was printed, and the numbers of the snippets that failed."""
    cells = json.dumps([as_cell(*snippet) for snippet in snippets])
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "IPYTHONDIR": str(folder / ".ipython")}
    command = [sys.executable, "-uc", RUNNER, cells]
    output = subprocess.check_output(command, cwd=folder, env=env, stderr=subprocess.STDOUT, text=True)
    return output, json.loads(output.rpartition("raised:")[2])


def copy_example(name, prefix):
    for ending in "-symbol.json", "-0000.params":
        shutil.copy(example(name).replace("-symbol.json", ending), f"{prefix}{ending}")


def test_the_readme(needs_mxnet, tmp_path):
    copy_example("mixed-dtypes", tmp_path / "model")
    found = blocks("README.md")
    assert [language for language, _ in found] == ["python", "text", "console", "python", "sh"]
    failing, (_, answer), _, *working = found
    output, failed = run([failing, *working], tmp_path)
    assert failed == [0], output
    for line in answer.splitlines():
        assert line.removesuffix(" ...") in output
    assert load(tmp_path / "model-fp16").mismatches().empty
    assert (tmp_path / "model.onnx").exists()


def write_what_the_jobs_read(mx, folder):
    (folder / "predict.py").write_text(IMPORTING_SCRIPT)
    copy_example("mixed-dtypes", folder / "broken")
    shutil.copy(example("digits-inputs"), folder / "samples.npz")
    shutil.copy(example("digits-labels"), folder / "labels.npz")

    zoo_net = mx.gluon.model_zoo.vision.get_model("squeezenet1.1", classes=3)
    zoo_net.initialize()
    zoo_net(mx.nd.ones((1, 3, 224, 224)))
    zoo_net.save_parameters(str(folder / "zoo.params"))

    (folder / "nets.py").write_text(OWN_BLOCK)
    shapes = {"0.weight": (4, 5), "0.bias": (4,), "1.weight": (2, 4), "1.bias": (2,)}
    mx.nd.save(str(folder / "mine.params"), {key: mx.nd.ones(shape) for key, shape in shapes.items()})

    load(write(own_operators.gated(), folder / "gated")).save(folder / "custom")

    (folder / "models").mkdir()
    copy_example("digits", folder / "models/digits")
    (folder / "host").mkdir()
    os.rename(shutil.make_archive(folder / "inner", "zip", folder / "models"), folder / "host/model_algo-1")
    shutil.make_archive(folder / "model", "gztar", folder / "host")
    copy_example("loss-head", folder / "models/trained")

    def bucket(length):
        words = mx.sym.Embedding(mx.sym.var("data"), input_dim=20, output_dim=6, name="words")
        return mx.rnn.RNNCell(6, prefix="cell_").unroll(length, words, merge_outputs=True)[0], ["data"], None

    module = mx.mod.BucketingModule(bucket, default_bucket_key=10)
    module.bind([("data", (2, 10))])
    module.init_params(mx.init.Xavier())
    module.switch_bucket(3, [("data", (2, 3))])
    (folder / "buckets").mkdir()
    module.save_checkpoint(str(folder / "buckets/lm"), 1)


def test_the_jobs(mx, tmp_path):
    write_what_the_jobs_read(mx, tmp_path)
    found = blocks("docs/jobs.md")
    assert {language for language, _ in found} == {"python", "sh"}
    output, failed = run(found, tmp_path)
    assert failed == [], output

    for prefix in "fixed", "from-zoo", "from-mine", "half", "features":
        assert load(tmp_path / prefix).check().tone != "error"
    for name in "model", "int8", "custom", "sagemaker", "bucket-10", "exported/digits":
        assert (tmp_path / f"{name}.onnx").exists()
    assert load(tmp_path / "half").arrays["stem_conv0_weight"].dtype == "float16"
    assert np.load(tmp_path / "features.npz")["output0"].shape == (360, 16, 4, 4)
    assert "squeezenet1.1" in output
