PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The older releases of transformers that the tiny-model tests also run on. The venv holds the newest.
OLDER := 4.57.6 5.17.0
# The newest Python for which every dependency has a build.
NEWEST_PYTHON ?= 3.14
# These tests import packages that need the newest transformers.
NEED_LMMS_EVAL := harness published tasks video_tasks
# With EVERY=7, the older releases get every seventh test.
EVERY ?= 1
# Plugins are named, because those of the venv's packages may not load beside an older transformers.
PYTEST := $(BIN)/pytest -q --disable-plugin-autoload -p xdist -n 2 --dist worksteal
# Compiling only the modules in use, on first import, is minutes faster than having pip compile them all.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test older test-versions test-wheel lint bench census gpu-check

demo: $(VENV)/.demo
	$(BIN)/hf-pulse demo

test: $(VENV)/.dev
	$(PYTEST)

older: $(OLDER:%=$(VENV)/transformers-%/.installed)

test-versions: $(VENV)/.dev older
	for version in $(OLDER); do \
		PYTHONPATH=$(abspath $(VENV))/transformers-$$version $(PYTEST) -m "not slow and not real" --every $(EVERY) \
			$(NEED_LMMS_EVAL:%=--ignore tests/harness/test_%.py) || exit 1; \
	done

test-wheel:
	.ci/wheel $(NEWEST_PYTHON)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.demo
	for name in measured gate sweep overheads processor haystack video_memory; do \
		PYTHONPATH=tests $(BIN)/python benchmarks/speed/$$name.py || exit 1; \
	done

census: $(VENV)/.dev
	PYTHONPATH=tests $(BIN)/python benchmarks/census.py

gpu-check: $(VENV)/.demo
	PYTHONPATH=tests HF_HUB_OFFLINE=1 $(BIN)/python benchmarks/speed/gpu_check.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo $(VENV)/.dev: $(VENV)/.%: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e ".[$*]"
	touch $@

# That release and its own dependencies, in a folder that goes before the venv's on the path.
$(VENV)/transformers-%/.installed: | $(BIN)/python
	$(BIN)/pip install -q --no-compile --no-warn-conflicts --upgrade --target $(@D) transformers==$*
	touch $@
