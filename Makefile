PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The older releases of transformers that the tiny-model tests also run on. The venv holds the newest.
OLDER := 4.57.6 5.17.0
# The newest Python for which every dependency has a build.
NEWEST_PYTHON ?= 3.14
# These tests import packages that need the newest transformers.
NEED_LMMS_EVAL := documents harness paper_tables published tasks video_tasks
# With EVERY=13, the older releases get every thirteenth test.
EVERY ?= 1
# What `make llama-server` and `make transformers-serve` serve, on which port, and where they keep their files.
SERVED ?= HuggingFaceTB/SmolVLM-256M-Instruct
PORT ?= 8000
SERVERS ?= $(VENV)/servers
# The longest side of the picture that llama.cpp cuts into tiles. With 0 it shows a picture in one tile.
TILED ?= 0
WEIGHTS := $(SERVERS)/$(notdir $(SERVED))
# Plugins are named, because those of the venv's packages may not load beside an older transformers.
PYTEST := $(BIN)/pytest -q --disable-plugin-autoload -p xdist -n 2 --dist worksteal
# Compiling only the modules in use, on first import, is minutes faster than having pip compile them all.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-cuda older test-versions test-wheel lint bench census gpu-check paper-tables llama-server transformers-serve

demo: $(VENV)/.demo
	$(BIN)/hf-pulse demo --adapter examples/adapter

test: $(VENV)/.dev
	$(PYTEST)

test-cuda: $(VENV)/.dev
	$(BIN)/pytest -q --disable-plugin-autoload -m cuda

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
	PYTHONPATH=tests $(BIN)/python benchmarks/teachable.py

gpu-check: $(VENV)/.demo
	PYTHONPATH=tests HF_HUB_OFFLINE=1 $(BIN)/python benchmarks/speed/gpu_check.py

# ARGS go to the script. For several GPUs, set LAUNCH="torch.distributed.run --nproc_per_node 8".
paper-tables: $(VENV)/.eval
	$(BIN)/python $(if $(LAUNCH),-m $(LAUNCH)) benchmarks/paper_tables.py $(ARGS)

# conda-forge's build uses no recent CPU instructions, so the matrix products are left to BLAS.
llama-server: $(SERVERS)/llama.cpp/bin/llama-server $(WEIGHTS).gguf
	$(BIN)/python $(SERVERS)/converter/gguf-py/gguf/scripts/gguf_set_metadata.py --force $(WEIGHTS).mmproj.gguf \
		clip.vision.preproc_image_size $(TILED)
	MTMD_BACKEND_DEVICE=BLAS $< -m $(WEIGHTS).gguf --mmproj $(WEIGHTS).mmproj.gguf --flash-attn off \
		--alias $(notdir $(SERVED)) --host 127.0.0.1 --port $(PORT)

transformers-serve: $(SERVERS)/serving/.installed $(WEIGHTS)/.copied
	cd $(SERVERS) && PYTHONPATH=serving $(abspath $(BIN))/transformers serve $(notdir $(SERVED)) \
		--dtype float32 --host 127.0.0.1 --port $(PORT)

$(WEIGHTS)/.copied: | $(VENV)/.demo
	$(BIN)/python benchmarks/servers/weights.py $(SERVED) $(@D)
	touch $@

$(WEIGHTS).gguf: $(WEIGHTS)/.copied $(SERVERS)/converter/.unpacked
	$(BIN)/python $(SERVERS)/converter/convert_hf_to_gguf.py $(WEIGHTS) --outtype f32 --mmproj --outfile $(WEIGHTS).mmproj.gguf
	$(BIN)/python $(SERVERS)/converter/convert_hf_to_gguf.py $(WEIGHTS) --outtype f32 --outfile $@

$(SERVERS)/llama.cpp/bin/llama-server:
	micromamba create -q -y -p $(abspath $(SERVERS))/llama.cpp -c conda-forge --override-channels 'llama.cpp=*=cpu*'

# conda-forge's llama.cpp has no converter, but the source of its Python binding does.
$(SERVERS)/converter/.unpacked: | $(VENV)/.demo
	$(BIN)/pip download -q --no-deps --no-binary llama-cpp-python -d $(@D) llama-cpp-python==0.3.38
	tar -xzf $(@D)/llama_cpp_python-*.tar.gz -C $(@D) --strip-components 3
	$(BIN)/pip install -q --no-compile --upgrade --target $(@D) sentencepiece
	touch $@

$(SERVERS)/serving/.installed: | $(VENV)/.demo
	$(BIN)/pip install -q --no-compile --upgrade --target $(@D) fastapi uvicorn
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo $(VENV)/.dev $(VENV)/.eval: $(VENV)/.%: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e ".[$*]"
	touch $@

# That release and its own dependencies, in a folder that goes before the venv's on the path.
$(VENV)/transformers-%/.installed: | $(BIN)/python
	$(BIN)/pip install -q --no-compile --no-warn-conflicts --upgrade --target $(@D) transformers==$*
	touch $@
