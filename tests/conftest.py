import os
import platform
from fnmatch import fnmatch

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

ON_ARM = platform.machine().lower() in ("aarch64", "arm64")
NO_ARM_WHEEL = "MXNet has no working wheel for Arm"

# Symbol.bind fuses graphs by default, and fused results can be wrong.
os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"


@pytest.fixture(scope="session")
def needs_mxnet():
    """For a test that runs MXNet only in a child process."""
    if ON_ARM:
        pytest.skip(NO_ARM_WHEEL)


@pytest.fixture(scope="session")
def mx(needs_mxnet):
    """Stock MXNet."""
    from mxinspect.gluon.framework import import_mxnet

    return import_mxnet()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, unless it is for the wheel that Arm lacks."""
    report = yield
    if report.skipped and os.environ.get("CI") and NO_ARM_WHEEL not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


MARKED_BY_FIXTURE = {"needs_mxnet": "mxnet", "chromium": "browser", "lab": "browser"}
# Patterns of the paths under tests/.
MARKED_BY_PLACE = {
    "torch": [
        "backends/torch/*",
        "export/torch_source/*",
        "backends/test_*",
        "gpu/*",
        "running/*",
        "shipping/test_installs.py",
    ],
    "slow": [
        # These start workers, kernels or other processes.
        *(
            f"{folder}/*"
            for folder in ("cli", "compare", "export", "notebooks", "running", "search", "shipping")
        ),
        *(f"formats/test_{topic}.py" for topic in ("archives", "limits", "saving", "whole_job", "writing")),
        *(f"*test_{topic}.py" for topic in ("casting_twice", "checkpoint", "snippets", "without_a_browser")),
        # These run whole nets, or sweep many cases.
        *(f"{folder}/*" for folder in ("backends", "examples", "fleet", "gluon", "gpu", "zoo")),
        *(f"*test_{topic}.py" for topic in ("any_order", "guessing", "indices", "kernels", "shape_rules")),
        *(f"*test_{topic}.py" for topic in ("mutated_attributes", "random_graphs", "stock_messages")),
        "checks/test_structural_names.py",
        "ops/test_signatures.py",
        "views/test_scene.py",
    ],
}
# So that `make quick` still tries each of those layers. Patterns of the tests' ids, where `?` is a bracket.
QUICK_SAMPLE = [
    *(
        f"backends/*/test_operators.py::*?{op}?"
        for op in ("Convolution", "Pooling", "Reshape", "RNN", "topk")
    ),
    "compare/test_measure.py::*",
    "compare/test_compare.py::test_a_mask*",
    "export/test_proof.py::test_it_is_proved_against_mxnet*",
    "export/test_verify.py::test_the_command_exits_0*",
    "running/test_forward.py::test_the_outputs_are_those_of_stock_mxnet*",
    "running/test_forward.py::test_a_narrow_dtype_is_emulated*",
    "search/test_default_cast.py::test_one_call*",
]


def pytest_itemcollected(item):
    marks = {MARKED_BY_FIXTURE[name] for name in MARKED_BY_FIXTURE.keys() & item.fixturenames}
    place = os.path.relpath(item.path, os.path.dirname(__file__))
    for mark, patterns in MARKED_BY_PLACE.items():
        if any(fnmatch(place, pattern) for pattern in patterns):
            marks.add(mark)
    if any(fnmatch(f"{place}::{item.name}", pattern) for pattern in QUICK_SAMPLE):
        marks.discard("slow")
    # A test that runs on each engine in turn needs only that one.
    if engine := getattr(item, "callspec", None) and item.callspec.params.get("engine"):
        marks = marks - {"mxnet", "torch"} | {engine} & {"mxnet", "torch"}
    for mark in marks:
        item.add_marker(mark)
