# `make bench` and `make test` set up .venv with the extras that suit this machine.
# Taichi has wheels for Python 3.13 and older, so take such a Python if there is one.
SUITS = -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python python3; do $$p $(SUITS) && break; done; echo $$p)
JOBS ?= 2
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY := .venv/ready
PYTEST = $(BIN)/pytest --numprocesses=$(JOBS) --dist=worksteal

# CUDA 13 needs driver 580 and a card of capability 7.5; otherwise 12. Empty without a GPU.
CUDA := $(shell nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null \
	| LC_ALL=C awk -F, '/^[0-9]+[.]/ { print (int($$1) >= 580 && $$2 + 0 >= 7.5 ? 13 : 12); exit }')
ifeq ($(shell uname),Darwin)
EXTRAS ?= dev
else ifeq ($(CUDA),)
EXTRAS ?= dev,triton,nvrtc
TORCH ?= torch==2.13.0
else ifeq ($(OS),Windows_NT)
# PyPI's torch for Windows has no CUDA.
EXTRAS ?= dev,peers,cuda$(CUDA)
TORCH ?= $(if $(filter 12,$(CUDA)),torch<2.11,torch==2.13.0)
TORCH_INDEX ?= --index-url=https://download.pytorch.org/whl/$(if $(filter 12,$(CUDA)),cu126,cu130)
else ifeq ($(CUDA),12)
EXTRAS ?= dev,triton,peers,cuda12
else
EXTRAS ?= dev,triton,peers,cuda13,nvrtc
TORCH ?= torch==2.13.0
endif

.PHONY: bench test test-slow test-thorough lint release-check setup

bench: $(READY)
	$(BIN)/pytest --benchmark-only workloads/kmeans $(ARGS)

# The tests start hundreds of processes, which should not each compile our sources again.
export PYTHONDONTWRITEBYTECODE =

test: $(READY)
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(READY)
	$(PYTEST) -m "slow and not thorough" $(ARGS)

test-thorough: $(READY)
	$(PYTEST) -m thorough $(ARGS)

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
	@$(PYTHON) $(SUITS) || echo "$$($(PYTHON) -V) cannot run Taichi, which needs Python 3.11 to 3.13. Install one, delete .venv, and run make again."
	$(PYTHON) -m venv .venv
	$(if $(TORCH),$(BIN)/pip install --quiet '$(TORCH)' $(TORCH_INDEX))
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@
