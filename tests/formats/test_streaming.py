"""Arrays that are converted piece by piece while a file is written."""

import tracemalloc

import numpy as np
import pytest

from mxinspect import formats
from mxinspect.errors import UnreadableFile
from mxinspect.model import Array, Model

SIZES = [40_000, 3, 700_000, *[90_000] * 60, 0, 17_000]


@pytest.fixture
def halves(tmp_path):
    random = np.random.default_rng(0)
    arrays = tuple(Array.of(f"w{n}", random.random(size, "float32")) for n, size in enumerate(SIZES))
    [path] = formats.save_model(Model(None, arrays), str(tmp_path / "wide"))
    return tuple(array.astype("float16") for array in formats.read_arrays(path))


def test_the_values_are_right_and_memory_stays_flat(halves, tmp_path):
    tracemalloc.start()
    [path] = formats.save_model(Model(None, halves), str(tmp_path / "half"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * sum(SIZES) / 5
    wide = formats.read_arrays(str(tmp_path / "wide-0000.params"))
    for saved, original in zip(formats.read_arrays(path), wide, strict=True):
        np.testing.assert_array_equal(saved.values(), original.values().astype("float16"))


def test_a_source_that_vanishes_leaves_no_file(halves, tmp_path):
    (tmp_path / "wide-0000.params").unlink()
    with pytest.raises(UnreadableFile, match="moved or deleted"):
        formats.save_model(Model(None, halves), str(tmp_path / "half"))
    assert list(tmp_path.iterdir()) == []
