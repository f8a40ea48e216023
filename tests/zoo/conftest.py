import sys

import pytest

from tests.support import gluoncv_zoo


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def gluoncv(mx, monkeypatch):
    """Its model zoo, which a worker can import too."""
    zoo = gluoncv_zoo.model_zoo()
    monkeypatch.setattr(sys, "path", [*sys.path, str(gluoncv_zoo.FOLDER)])
    return zoo
