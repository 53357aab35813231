# Every target installs what it needs. See docs/contributing.md.

PYTHON ?= python3
IMAGE ?= localhost/spyreform:dev
CONTAINER_TOOL ?= $(firstword $(foreach tool,docker podman buildah,$(shell command -v $(tool))))

BIN := .venv/bin
PYTEST = $(BIN)/pytest $(ARGS)
PARALLEL ?= --numprocesses=auto --maxprocesses=4 --dist=loadfile

# Tests start thousands of Python processes, and without bytecode each would compile our source anew.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help demo down image test test-without-node quick lint test-unit test-sidecar test-control-plane test-engine \
	test-engine-red-hat test-cluster architectures bench format generate requirements venv python

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-20s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: python ## Start a local cluster, deploy the quickstart and call it by name
	@$(PYTHON) -m hack.demo up

down: python ## Remove the local clusters of this checkout
	@$(PYTHON) -m hack.demo down

image: ## Build the image as IMAGE, on BASE_IMAGE and for PLATFORM if those are set
	$(if $(CONTAINER_TOOL),,$(error Building an image needs docker, podman or buildah))
	$(CONTAINER_TOOL) build --file Containerfile --tag $(IMAGE) $(PLATFORM:%=--platform %) \
		$(BASE_IMAGE:%=--build-arg BASE_IMAGE=%) $(ARGS) .

# The cluster tier mostly waits for pods, so the others run beside it.
test: venv ## Run every check and tier
	@$(MAKE) --no-print-directory --jobs=2 --output-sync=target test-without-node test-cluster

test-without-node:
	@MAKEFLAGS= $(MAKE) --no-print-directory lint test-unit test-sidecar test-control-plane test-engine

quick: lint ## Run the checks and the two fast tiers, without their slow tests
	$(PYTEST) $(PARALLEL) -m 'not slow' tests/unit tests/sidecar

lint: venv ## Check style, types, imports, scripts, workflows and generated files
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy hack $(wildcard benchmarks)
	$(BIN)/lint-imports
	"$$($(PYTHON) -m hack.tools shellcheck)/shellcheck" hack/*.sh examples/clients/*.sh .ci/run
	"$$($(PYTHON) -m hack.tools actionlint)/actionlint" -shellcheck "$$($(PYTHON) -m hack.tools shellcheck)/shellcheck" \
		.github/workflows/*.yaml examples/gitops/ci/*.yaml
	$(BIN)/python -m hack.generate --check

test-unit: venv ## Test pure code
	$(PYTEST) $(PARALLEL) tests/unit

test-sidecar: venv ## Test the sidecar over sockets, with a scripted engine
	$(PYTEST) $(PARALLEL) tests/sidecar

test-control-plane: venv ## Test the operator and the chart on a real API server
	$(PYTEST) $(PARALLEL) tests/control_plane

test-engine: venv ## Test against vLLM with the Spyre plugin, on the CPU
	$(PYTEST) tests/engine

test-engine-red-hat: venv ## The same, on the plugin and vLLM that Red Hat ships
	ENGINE_PLUGIN=2.3.1 $(PYTEST) tests/engine

test-cluster: venv ## Test everything together on a real node
	$(PYTEST) tests/cluster

architectures: python ## Resolve the image's pins for amd64, ppc64le and s390x
	$(PYTHON) -m hack.architectures

bench: venv ## Run the benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

format: venv ## Format the code and sort its imports
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

generate: venv ## Write the files that come from the API models
	$(BIN)/python -m hack.generate

requirements: python ## Compile the pins in requirements/; ARGS=--upgrade moves them
	$(PYTHON) -m hack.requirements $(ARGS)
	$(PYTHON) -m hack.architectures

venv: python ## Make or update .venv
	@$(PYTHON) -m hack.venv

python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "This needs Python 3.11 or later. Name one with: make PYTHON=python3.11" >&2; exit 1; }
