# Needs only Python 3.14 and make. Each target sets up the environment that it uses.
PYTHON ?= python$(shell cat .python-version)
OLDEST_TRANSFORMERS = transformers==5.17.0
PYTEST_OPTIONS ?= -n 2
PIP_OPTIONS ?=

.PHONY: demo test lint test-slow test-oldest conformance

demo: .venv/installed
	.venv/bin/vanilla demo

test: lint
	.venv/bin/python -m pytest $(PYTEST_OPTIONS)

lint: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

# Long runs, downloads, and installs into clean environments.
test-slow: .venv/installed
	.venv/bin/python -m pip install -e '.[onnx]'
	.venv/bin/python -m pytest -m slow $(PYTEST_OPTIONS)

# The newer huggingface_hub in .venv announces a pytest plugin that the older one here does not have.
test-oldest: .venv-oldest/installed
	.venv-oldest/bin/python -m pytest -p no:huggingface_hub $(PYTEST_OPTIONS)

# transformers' own model tests. Only its source archive has them, so the one that matches .venv is downloaded.
conformance: .venv/installed
	.venv/bin/python tests/conformance/fetch.py build/conformance
	PYTHONPATH=build/conformance .venv/bin/python -m pytest $(PYTEST_OPTIONS) -rsf -o addopts= tests/conformance/suite.py

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install $(PIP_OPTIONS) -e '.[all,dev]'
	touch $@

# Holds only what differs from .venv, and finds the rest there: torch is too large to install twice.
SITE_PACKAGES = -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
.venv-oldest/installed: .venv/installed
	.venv/bin/python -m venv .venv-oldest
	.venv/bin/python $(SITE_PACKAGES) > "$$(.venv-oldest/bin/python $(SITE_PACKAGES))/newest.pth"
	.venv-oldest/bin/python -m pip install '$(OLDEST_TRANSFORMERS)' -e '.[all,dev]'
	touch $@
