import re
from pathlib import Path

import pytest

import mxinspect
from docs import make_reference

ROOT = Path(__file__).parents[2]
PAGES = sorted(ROOT.glob("docs/*.md"))


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", page.read_text("utf-8"))
    return [target.partition("#")[::2] for target in targets if "://" not in target]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *PAGES], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_code_and_the_notebooks_name_only_pages_that_exist():
    sources = [*ROOT.glob("mxinspect/**/*.py"), *ROOT.glob("notebooks/*.ipynb")]
    named = {page for x in sources for page in re.findall(r"docs/[\w-]+\.md", x.read_text("utf-8"))}
    assert named and {ROOT / page for page in named} <= set(PAGES)


def test_the_readme_lists_every_page():
    assert set(PAGES) <= {ROOT / path for path, _ in links(ROOT / "README.md")}


def test_the_api_page_has_every_public_name():
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text("utf-8")))
    members = [name for name in vars(mxinspect.Checkpoint) if not name.startswith("_")]
    assert {*mxinspect.__all__, *members} <= documented


@pytest.mark.parametrize("name", make_reference.PAGES)
def test_the_generated_pages_are_current(name):
    written = (ROOT / "docs" / name).read_text("utf-8")
    assert written == make_reference.page(name), "run: python -m docs.make_reference"


@pytest.mark.parametrize(
    "row",
    [
        "| `Convolution`, `_npx_convolution` | yes | yes | yes |",
        "| `_random_gamma`, `random_gamma` | yes | yes | no |",
        "| `_sample_multinomial`, `sample_multinomial` | yes | yes | yes |",
        "| `_sg_mkldnn_conv` | on a CPU | dequantized | dequantized |",
        "| `Custom`, `_npi_Custom` | with your code |",
    ],
)
def test_the_page_of_operators_counts_the_shared_passes(row):
    assert row in make_reference.page("operators.md").splitlines()
