# `make lab` and `make test` set up what they need in .venv, and again when the requirements change.

# The first Python that is new enough. Being on PATH is not enough: pyenv has shims that only fail.
FITS = import sys; sys.exit(sys.version_info < (3, 11))
PYTHONS = python3 python3.11 python3.12 python3.13 python3.14
PYTHON ?= $(shell for p in $(PYTHONS); do $$p -c '$(FITS)' 2>/dev/null && echo $$p && break; done)
BIN = .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

# MXNet has no working wheel for Arm, and the tests that need it skip there.
ifeq ($(shell uname -m),x86_64)
MXNET_TEST_TOOLS = .venv-mx151/ready .venv-gluoncv/ready
# From Python 3.13 on the `cpu` extra is empty, since MXNet's metadata asks for NumPy 1. It runs on 2 as well.
INSTALL_MXNET = $(BIN)/pip install --no-deps mxnet==1.9.1
endif

# Without its dependencies, one of which reports usage. The tests run ONNX files in it.
OPENVINO = --no-deps openvino==2026.5.1

.PHONY: lab test quick test-newest lint clean

lab: .venv/ready-for-lab
	$(BIN)/jupyter lab --notebook-dir=. $(if $(filter 0,$(shell id -u)),--allow-root) $(LAB_FLAGS) notebooks/tour.ipynb

test: lint .venv/ready-for-browser $(MXNET_TEST_TOOLS)
	$(BIN)/pytest -n 2 --dist loadfile $(TEST_FLAGS)

quick: .venv/ready-for-tests
	$(BIN)/pytest -n 2 -m 'not slow and not browser' $(TEST_FLAGS)

# Whatever touches a framework, on the newest Python and NumPy 2. test_old_mxnet.py has its own environment.
test-newest: .venv-newest/ready .venv-gluoncv/ready
	.venv-newest/bin/python -c 'import sys, numpy; print("Python", sys.version, "with NumPy", numpy.__version__)'
	.venv-newest/bin/python -m pytest -p no:cacheprovider tests/gluon tests/scripts tests/backends tests/running tests/export \
		--ignore tests/gluon/test_old_mxnet.py $(TEST_FLAGS)

lint: .venv/ready-for-tests node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run lint

clean:
	rm -rf .venv .venv-mx151 .venv-gluoncv .venv-newest node_modules

$(BIN)/pip:
	$(or $(PYTHON),$(error Python 3.11 or later was not found. Name one, as in: make lab PYTHON=/path/to/python)) -m venv .venv

.venv/ready-for-lab: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable '.[cpu,onnx]'
	$(INSTALL_MXNET)
	touch $@

.venv/ready-for-tests: pyproject.toml Makefile | $(BIN)/pip
	$(BIN)/pip install --editable '.[cpu,onnx,torch,test]' 'torch==2.13.0'
	$(BIN)/pip install $(OPENVINO)
	$(INSTALL_MXNET)
	touch $@ .venv/ready-for-lab

# Only `make lint` needs Node: the JavaScript is shipped as it is written.
node_modules/.package-lock.json: package.json package-lock.json
	@command -v npm >/dev/null || { echo 'make lint and make test need Node.js and npm.' >&2; exit 1; }
	npm ci
	touch $@

# The tests drive `chromium` on PATH. Where the system has none, Playwright's own stands in.
WHERE = from playwright.sync_api import sync_playwright as start; print(start().start().chromium.executable_path)
.venv/ready-for-browser: | .venv/ready-for-tests
	command -v chromium || { $(BIN)/playwright install chromium && ln -sf "$$($(BIN)/python -c '$(WHERE)')" $(BIN)/chromium; }
	touch $@

# NumPy 1.23.5 is what users of this MXNet have, but it has no wheel from Python 3.12 on.
.venv-mx151/ready: | $(BIN)/pip
	$(BIN)/python -m venv .venv-mx151
	.venv-mx151/bin/pip install 'numpy==1.23.5; python_version < "3.12"' ml_dtypes requests pytest hypothesis
	.venv-mx151/bin/pip install --no-deps mxnet==1.5.1
	touch $@

# Kept apart, because its wheel has a top-level `tests` package that would hide ours.
.venv-gluoncv/ready: | $(BIN)/pip
	$(BIN)/pip install --no-deps --upgrade --target .venv-gluoncv gluoncv==0.10.5.post0
	touch $@

# From conda-forge, whose PyTorch for the CPU is a small part of the size of PyPI's.
.venv-newest/ready: pyproject.toml
	@command -v micromamba >/dev/null || { echo 'test-newest needs micromamba on PATH, to get Python 3.14.' >&2; exit 1; }
	rm -rf .venv-newest
	micromamba create --yes --quiet --prefix ./.venv-newest --override-channels --channel conda-forge \
		python=3.14 'numpy>=2' pytorch-cpu pip
	.venv-newest/bin/python -m pip install --editable '.[onnx]' safetensors pytest hypothesis nbclient \
		$$(grep -o 'ruff==[0-9.]*' pyproject.toml)
	.venv-newest/bin/python -m pip install --no-deps mxnet==1.9.1
	.venv-newest/bin/python -m pip install $(OPENVINO)
	touch $@
