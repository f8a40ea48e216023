"""The calls that buttons make."""

import shutil
import subprocess
import sys

from tests.support.checkpoints import tiny_model, write

SAVING = """
import mxinspect
from mxinspect.widgets.calls import Call, Named

checkpoint = mxinspect.load("net")
print(*Call(Named("ckpt", checkpoint), "save", "clicked-0001.params").make().cautions)
checkpoint.save("typed-0001.params")
"""


def test_a_click_leaves_its_cautions_to_the_screen_and_code_still_warns(tmp_path):
    write(tiny_model(), tmp_path, "net")
    for name in "clicked", "typed":
        shutil.copy(tmp_path / "net-0000.params", tmp_path / f"{name}-0010.params")
    done = subprocess.run([sys.executable, "-c", SAVING], cwd=tmp_path, capture_output=True, text=True)
    assert "clicked-0010.params, a later epoch" in done.stdout
    assert "typed-0010.params, a later epoch" in done.stderr
    assert "clicked" not in done.stderr
