"""Takes the pictures of the Inspector, in real JupyterLab and Chromium. Run it from the project's root.

python -m docs.make_pictures          writes those of the README and the docs to docs/images
python -m docs.make_pictures FOLDER   writes every scene, light and dark, in windows 800 and 1440 pixels wide
"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect

import mxinspect
from tests.support.browser import Notebook, launch_chromium, serve_lab, watched_page
from tests.widgets.conftest import Screen

HEIGHT = 1700
FLEET = ("digits", "loss-head", "mixed-dtypes", "overflow", "structural-names", "truncated")


def inspector(notebook: Notebook) -> Screen:
    screen = Screen(notebook, "'models/mixed-dtypes'", "inspector")
    screen.row("mismatches", "head_dense0_weight").click()
    expect(screen.details.locator(".mxi-histogram")).to_be_attached()
    return screen


def export(notebook: Notebook) -> Screen:
    screen = Screen(notebook, "'models/digits'", "inspector")
    screen.tab("Export")
    screen.click("Export")
    expect(screen.result).to_contain_text("proved against")
    return screen


def survey(notebook: Notebook) -> Screen:
    screen = Screen(notebook, "'models'", "inspector")
    expect(screen.rows("survey")).to_have_count(len(FLEET))
    return screen


def cast(notebook: Notebook) -> Screen:
    screen = Screen(notebook, "'models/overflow'", "inspector")
    screen.cast("float16", prove=True)
    expect(screen.rows("plan").first).to_be_visible()
    return screen


def review(notebook: Notebook) -> Screen:
    screen = Screen(notebook, "'models/structural-names'", "inspector")
    screen.click("Review fix…")
    expect(screen.button("Apply the guess")).to_be_visible()
    return screen


def node(notebook: Notebook) -> Screen:
    screen = Screen(notebook, "'models/overflow'", "inspector")
    screen.tab("Forward")
    screen.click("Run forward test")
    expect(screen.result).to_contain_text("Ran with")
    screen.wait_until_idle()
    screen.card("conv2_fwd").get_by_text("Convolution", exact=True).click()
    screen.click("Show its values")
    expect(screen.details.locator(".mxi-output .mxi-histogram")).to_be_attached()
    return screen


def take(screen: Screen, width: int, path: Path) -> None:
    screen.page.set_viewport_size({"width": width, "height": HEIGHT})
    screen.wait_until_idle()
    screen.page.mouse.move(0, 0)
    screen.root.evaluate("(root) => root.scrollIntoView({ block: 'center' })")
    screen.page.wait_for_timeout(1500)  # for the graph to fit itself to its new width
    screen.root.screenshot(path=path)


def copy_fleet(folder: Path) -> None:
    for name in FLEET:
        (folder / name).mkdir(parents=True)
        for file in Path(mxinspect.example(name)).parent.glob(f"{name}-[s0]*"):
            shutil.copy(file, folder / name)


def main(folder: Path | None) -> None:
    with (
        tempfile.TemporaryDirectory() as root,
        serve_lab(root) as lab,
        launch_chromium() as chromium,
        watched_page(chromium, 1440, HEIGHT) as page,
    ):
        notebook = Notebook(lab, page)
        copy_fleet(notebook.folder / "models")
        scenes = [inspector, cast, export, survey, *([review, node] if folder else [])]
        screens = {scene.__name__: scene(notebook) for scene in scenes}
        if folder is None:
            for name, screen in screens.items():
                take(screen, 1300, Path(__file__).with_name("images") / f"{name}.png")
            return
        folder.mkdir(parents=True, exist_ok=True)
        for theme in ("Light", "Dark"):
            notebook.theme(theme)
            for width in (1440, 800):
                for name, screen in screens.items():
                    take(screen, width, folder / f"{name}-{theme.lower()}-{width}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
