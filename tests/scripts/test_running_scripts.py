"""`mxinspect python` and the extension, each in a new interpreter."""

import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.support import gluoncv_zoo

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "mxinspect", "python"]


@pytest.fixture
def run(tmp_path):
    def finished(*words, command=COMMAND, **options):
        (tmp_path / "site").mkdir(exist_ok=True)
        path = os.pathsep.join(map(str, [tmp_path / "site", ROOT]))
        environment = {**os.environ, "PYTHONPATH": path}
        return subprocess.run(
            [*command, *words],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )

    return finished


def test_it_is_python(run, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("import sys; sys.site_ran = True")
    code = (
        "import gc, sys\n"
        "print(__name__, sys.argv, sys.path, gc.get_threshold(), {'numpy', 'mxnet'} & set(sys.modules))\n"
        "print(sys.modules['sitecustomize'].__file__, sys.site_ran)\n"
    )
    (tmp_path / "job.py").write_text(f"{code}sys.exit(7)")
    for words in ["job.py", "--help", "a b"], ["-m", "job", "-c"], ["-c", f"{code}1 / 0"], ["nothing.py"]:
        ours, python = run(*words), run(*words, command=[sys.executable])
        assert (ours.returncode, ours.stdout, ours.stderr) == (
            python.returncode,
            python.stdout,
            python.stderr,
        )
    for number in signal.SIGTERM, signal.SIGINT:
        # A shell's background job ignores SIGINT, and its children inherit that.
        heeded = partial(signal.signal, number, signal.SIG_DFL)
        done = run("-c", f"import signal; signal.raise_signal({number})", preexec_fn=heeded)
        assert done.returncode == -number


def test_without_mxnet_one_line_says_what_to_install(run):
    done = run("-c", "import sys; sys.modules['mxnet'] = None; import mxnet")
    assert done.stderr.splitlines()[-1].startswith("mxinspect: MXNet is not installed.")


def test_old_names(run):
    code = """
import collections, fractions, inspect, time
import numpy as np
from numpy import *
from distutils.version import LooseVersion, StrictVersion
from distutils.util import strtobool
assert (np.int, np.float, np.object, np.str, int) == (int, float, object, str, type(1))
assert product([2, 3]) == np.asscalar(np.array([6])) == 6 and np.NINF == -Inf
assert np.in1d([[1, 2]], [2]).tolist() == [False, True] and np.trapz([1, 1]) == 1
assert isinstance([], collections.Iterable) and fractions.gcd(4, 6) == 2 and time.clock() > 0
assert inspect.getargspec(lambda a, **k: 0).keywords == "k" and strtobool("no") == 0
assert LooseVersion("1.10.0") > "1.9.1" and StrictVersion("1.6") == StrictVersion("1.6.0")
"""
    done = run("-c", code)
    assert done.returncode == 0, done.stderr


def test_workers_of_a_loader_are_covered_whether_forked_or_spawned(run, tmp_path, needs_mxnet):
    (tmp_path / "job.py").write_text("""
import multiprocessing
import numpy as np
import mxnet as mx

def sized(n):
    return mx.nd.ones(tuple(np.array([2, 1], np.int))) * n

def total(function):
    data = mx.gluon.data.SimpleDataset([1, 2]).transform(function)
    return sum(x.sum().asscalar() for x in mx.gluon.data.DataLoader(data, 2, num_workers=1))

if __name__ == "__main__":
    print(total(lambda n: sized(n)), flush=True)
    multiprocessing.set_start_method("spawn", force=True)
    print(total(sized))
""")
    done = run("job.py")
    assert done.stdout.split() == ["6.0", "6.0"], done.stderr


def test_an_error_keeps_its_traceback_when_our_own_module_imports_mxnet(run, needs_mxnet):
    code = """
import mxinspect.gluon.block, mxnet as mx
graph = mxinspect.example("loss-head")
mx.gluon.SymbolBlock.imports(graph, ["data"], graph.replace("symbol.json", "0000.params"))
"""
    done = run("-c", code)
    traceback, _, explanation = done.stderr.partition("\n\nmxinspect checked ")
    assert done.returncode == 1
    assert 'File "<string>", line 4' in traceback
    assert "['data', 'softmax_label']" in explanation


def test_the_extension_after_a_failed_import_and_unloaded_again(run, needs_mxnet):
    code = """
import sys, numpy as np, mxinspect
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
assert "int" not in vars(np) and not shell.run_cell("import mxnet").success
finders = list(sys.meta_path)
for _ in range(2):
    shell.run_line_magic("load_ext", "mxinspect")
    shell.run_cell("import mxnet as mx, numpy as np; mx.nd.zeros((np.int64(2), np.int(1)))").raise_error()
    shell.run_cell("mx.nd.load('nothing.params')")
    mx = sys.modules["mxnet"]
    assert mx.gluon.SymbolBlock.cast is mxinspect.SymbolBlock.cast
    shell.run_line_magic("unload_ext", "mxinspect")
    shell.run_cell("mx.nd.load('nothing.params')")
    assert mx.gluon.SymbolBlock.cast is not mxinspect.SymbolBlock.cast and mx.nd.load is mx.nd.utils.load
    assert "int" not in vars(np) and not any("scripts" in str(x) for x in sys.meta_path if x not in finders)
"""
    done = run("-c", code, command=[sys.executable])
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("[file-missing]") == 2


def test_gluoncvs_ssd_is_cast_and_run(run, needs_mxnet):
    if not gluoncv_zoo.FOLDER.exists():
        pytest.skip("GluonCV is not set up.")
    code = """
import sys, types
from unittest import mock
sys.path.append(sys.argv[1])
sys.modules.update({name: mock.Mock() for name in ("portalocker", "scipy", "scipy.io", "tqdm")})
sys.modules["torch"] = types.SimpleNamespace(__version__="2.4.0")  # which GluonCV refuses
import mxnet as mx, numpy as np
from gluoncv import model_zoo
mx.random.seed(0)
net = model_zoo.get_model("ssd_300_mobilenet0.25_voc", pretrained_base=False)
net.collect_params(".*(_var|gamma)$").initialize(mx.init.One())
net.collect_params(".*weight$").initialize(mx.init.Xavier(magnitude=6))
net.collect_params(".*(_mean$|beta$|bias$|anchor)").initialize(mx.init.Zero())
image = mx.nd.random.uniform(shape=(1, 3, 300, 300))
expected = net(image)[1].asnumpy()
assert expected.min() > 0
net.cast("float16")
for hybridized in False, True:
    net.hybridize(hybridized)
    classes, scores, boxes = (x.asnumpy() for x in net(image.astype("float16")))
    assert scores.dtype == np.float16 and np.isfinite(boxes).all()
    np.testing.assert_allclose(scores, expected, rtol=0.02)
"""
    done = run("-c", code, gluoncv_zoo.FOLDER)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("emulated") == 1
