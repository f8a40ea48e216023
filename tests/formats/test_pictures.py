import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mxinspect
from mxinspect.errors import UnreadableFile, WrongCall
from tests.support.checkpoints import tiny_model

PIXELS = np.random.RandomState(0).randint(0, 256, (8, 6, 3)).astype("uint8")


@pytest.fixture
def folder(tmp_path):
    for number in range(3):
        Image.fromarray(PIXELS).save(tmp_path / f"bild {number} ü.PNG")
    (tmp_path / "labels.txt").write_text("not an image")
    (tmp_path / "._bild.png").write_text("what macOS leaves behind")
    return tmp_path


def test_the_stated_scaling_order_and_layout(folder):
    first, last = mxinspect.images(folder, scale=0.5, mean=(1, 2, 3), std=4, channels="BGR", batch_size=2)
    assert (first.shape, last.shape) == ((2, 3, 8, 6), (1, 3, 8, 6))
    np.testing.assert_array_equal(last[0].transpose(1, 2, 0), (PIXELS[..., ::-1] * 0.5 - (1, 2, 3)) / 4)
    grey = mxinspect.images(f"{folder}/*0*", scale=1, size=(4, 2), channels="L", layout="NHWC")
    assert [batch.shape for batch in grey] == [(1, 4, 2, 1)]


def test_images_as_people_save_them(tmp_path):
    grey = PIXELS[..., 0]
    turned = Image.Exif()
    turned[0x0112] = 3
    Image.fromarray(grey).convert("RGBA").save(tmp_path / "alpha.png")
    Image.fromarray(grey).convert("P").save(tmp_path / "palette.png")
    Image.fromarray(grey.astype("uint16") * 257).save(tmp_path / "deep.png")
    Image.fromarray(grey[::-1, ::-1]).save(tmp_path / "turned.png", exif=turned)
    (batch,) = mxinspect.images(tmp_path, scale=1, batch_size=4)
    np.testing.assert_array_equal(batch, np.broadcast_to(grey, (4, 3, 8, 6)))


def test_a_comparison_states_the_scaling(needs_mxnet, folder):
    tiny = mxinspect.Checkpoint(tiny_model())
    found = tiny.compare(tiny.cast("float16", prove=False), mxinspect.images(folder, scale=1 / 255, size=8))
    assert found.ok and "3 image files, RGB, scaled as (pixel × 0.003922" in found.inputs


def test_bad_input(folder):
    with pytest.raises(UnreadableFile, match="no image files"):
        mxinspect.images(folder / "nothing", scale=1)
    with pytest.raises(UnreadableFile, match=r"labels\.txt: it cannot be read as an image"):
        list(mxinspect.images(folder / "labels.txt", scale=1))
    with pytest.raises(WrongCall, match="mean and std"):
        mxinspect.images(folder, scale=1, mean=(1, 2))
    Image.fromarray(PIXELS[:4]).save(folder / "short.png")
    with pytest.raises(WrongCall, match=r"short\.png: its size"):
        list(mxinspect.images(folder, scale=1, batch_size=4))


def read(path, **options):
    return next(iter(mxinspect.images(path, **{"scale": 1, "channels": "L"} | options)))[0, 0]


def test_a_mean_or_std_alone_keeps_the_default_scale(folder):
    assert mxinspect.images(folder).scale is None
    assert mxinspect.images(folder, mean=0).scale == mxinspect.images(folder, std=2).scale == 1 / 255
    np.testing.assert_allclose(next(iter(mxinspect.images(folder, layout="NHWC")))[0], PIXELS / 255, 1e-6)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_laid_on_white(tmp_path, mode):
    ink = PIXELS[..., 0] > 128
    drawing = Image.fromarray(np.dstack([0 * PIXELS, 255 * ink]).astype("uint8"))
    drawing.convert(mode).save(tmp_path / "ink.png")
    np.testing.assert_array_equal(read(tmp_path / "ink.png"), 255 * ~ink)


RAMP = np.linspace(0, 1, 48).reshape(8, 6)


@pytest.mark.parametrize(
    ("name", "values", "white"),
    [
        ("unit.tiff", RAMP.astype("float32"), None),
        ("deep.png", (RAMP * 65535).astype("uint16"), None),
        ("deep.tiff", (RAMP * 65535).astype("uint16"), None),
        ("deep.pgm", (RAMP * 65535).astype("int32"), None),
        ("twelve.png", (RAMP * 4095).astype("uint16"), 4095),
        ("wide.tiff", (RAMP * 1e6).astype("int32"), 1e6),
        ("counts.tiff", (RAMP * 700).astype("float32"), 700),
    ],
)
def test_deep_values_keep_their_depth_or_are_refused(tmp_path, name, values, white):
    Image.fromarray(values).save(tmp_path / name)
    np.testing.assert_allclose(read(tmp_path / name, white=white), RAMP * 255, atol=0.07)
    assert read(tmp_path / name, white=white, size=3).std() > 50
    if white:
        with pytest.raises(WrongCall, match=f"{name}: its values run from 0 to"):
            read(tmp_path / name)


def test_a_tiff_that_declares_twelve_bits(tmp_path):
    tags = {256: 2, 257: 1, 258: 12, 259: 1, 262: 1, 273: 8, 277: 1, 278: 1, 279: 3}
    directory = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    head = b"II*\0" + struct.pack("<I", 12) + b"\xff\xf8\x00\0" + struct.pack("<H", len(tags))
    (tmp_path / "scan.tif").write_bytes(head + directory + bytes(4))
    np.testing.assert_allclose(read(tmp_path / "scan.tif"), [[255, 127.5]], atol=0.1)


def test_deep_colour_is_not_crushed(tmp_path):
    def write(*values):
        def chunk(kind, data):
            return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

        row = b"\0" + np.repeat(values, 3).astype(">u2").tobytes()
        head = chunk(b"IHDR", struct.pack(">IIBBBBB", len(values), 1, 16, 2, 0, 0, 0))
        body = chunk(b"IDAT", zlib.compress(row)) + chunk(b"IEND", b"")
        (tmp_path / "colour.png").write_bytes(b"\x89PNG\r\n\x1a\n" + head + body)
        return tmp_path / "colour.png"

    np.testing.assert_array_equal(read(write(0, 65535)), [[0, 255]])
    with pytest.raises(WrongCall, match="at most 12 of its 16 bits"):
        read(write(0, 4095))


def test_which_files_of_a_folder_are_taken(folder):
    for name in (
        ".ipynb_checkpoints/copy.png",
        "__MACOSX/copy.png",
        "more/a.jfif",
        "more/b.PGM",
        "more/c.tga",
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(PIXELS[..., 0]).save(folder / name)
    (folder / "more" / "up").symlink_to(folder)
    pictures = mxinspect.images(folder)
    assert [Path(file).name for file in pictures.files[3:]] == ["a.jfif", "b.PGM", "c.tga"]
    assert len(list(pictures)) == 6 and pictures.skipped == (str(folder / "labels.txt"),)
    assert pictures.labels is None


@pytest.mark.parametrize(
    ("names", "labels", "classes"),
    [
        (["dog/1", "cat/1", "dog/pups/2"], (0, 2, 2), ("cat", "cow", "dog")),
        (["10/a", "2/a", "0/a"], (0, 10, 2), ("0", "2", "10")),
    ],
)
def test_subfolders_give_the_labels(tmp_path, names, labels, classes):
    for name in classes:
        (tmp_path / name).mkdir()
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(PIXELS).save(tmp_path / f"{name}.png")
    pictures = mxinspect.images(f"{tmp_path}/")
    assert (pictures.labels, pictures.classes) == (labels, classes)
