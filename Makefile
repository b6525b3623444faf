# `make bench` and `make test` set up .venv with the extras that suit this machine.
PYTHON ?= python3
JOBS ?= 2
BIN := .venv/bin
READY := .venv/ready
PYTEST = $(BIN)/pytest --numprocesses=$(JOBS) --dist=worksteal

# The newest CUDA that the driver supports; empty without a GPU.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\([0-9]*\).*/\1/p')
ifeq ($(shell uname),Darwin)
EXTRAS ?= dev
else ifeq ($(CUDA),)
EXTRAS ?= dev,triton,nvrtc
TORCH ?= torch==2.13.0
else ifeq ($(CUDA),12)
EXTRAS ?= dev,triton,peers,cuda12
else
EXTRAS ?= dev,triton,peers,cuda13,nvrtc
TORCH ?= torch==2.13.0
endif

.PHONY: bench test test-slow lint release-check setup

bench: $(READY)
	$(BIN)/pytest --benchmark-only workloads/kmeans $(ARGS)

# The tests start hundreds of processes, which should not each compile our sources again.
export PYTHONDONTWRITEBYTECODE =

test: $(READY)
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(READY)
	$(PYTEST) -m slow $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	find backends crosskernel workloads -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' | xargs $(BIN)/clang-format --dry-run -Werror
	$(BIN)/mypy
	$(BIN)/lint-imports

release-check: $(READY)
	$(BIN)/python -m tools.release_check

setup: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(if $(TORCH),$(BIN)/pip install --quiet '$(TORCH)')
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@
