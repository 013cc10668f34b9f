DIM ?= 30
BX ?= 5
BF ?= 6
BW ?= 10
OUT ?= out

BIN := .venv/bin
READY := .venv/installed
CORE := $(OUT)/core_d$(DIM)_$(BX)_$(BF)_$(BW)
GENERATE := $(BIN)/svmgen generate --dim $(DIM) --bx $(BX) --bf $(BF) --bw $(BW) -o "$(CORE)"
# A core that is there already is checked as it lies, with any edits.
ENSURE_CORE := test -f "$(CORE)/svm_sgd.v" || $(GENERATE)
PACKAGES := util spec model hdl sim energy flow cli
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable
PYTEST := $(BIN)/python -m pytest -n auto --dist worksteal
# Hundreds of tests start another Python, which would compile the source again wherever it may not store bytecode.
BYTECODE := $(BIN)/python -m compileall -q $(PACKAGES)

# bench/results/README.md says what each measures. Its script has the same name, with _ for -.
BENCHMARKS := accuracy buses exports fashion field field-costs fpga frozen gate-costs gpu interfaces kernel-race kernels \
	library lifetime mapped proofs race recordings riscv sensors speed tables targets validate
BENCHMARK := $(if $(word 2,$(NAME)),,$(filter $(BENCHMARKS),$(NAME)))
EXTRA_frozen := bench
EXTRA_gpu := gpu
EXTRA_kernel-race := bench
EXTRA_race := bench
CHECK_gpu := tests/model/spsvm/test_spsvm_devices.py

.PHONY: all verilog sim energy lint test test-all renew bench help

all: $(READY) ## Find the core with the least energy for the built-in data (the default)
	$(BIN)/svmgen explore -o "$(OUT)/explore"

verilog: $(READY) ## Generate one core: make verilog BX=5 BF=6 BW=10 DIM=30
	$(GENERATE)

sim: $(READY) ## Verify that core against the golden model
	@$(ENSURE_CORE)
	$(BIN)/svmgen verify "$(CORE)"

energy: $(READY) ## Count its netlist and sweep its energy
	@$(ENSURE_CORE)
	$(BIN)/svmgen energy "$(CORE)"

# mypy cannot follow an editable install that renames folders, so it reads them through links.
lint: $(READY) ## Run ruff, strict mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p build/lint/svmgen && for name in $(PACKAGES); do ln -sfn ../../../$$name build/lint/svmgen/$$name; done
	$(BIN)/mypy
	$(BIN)/lint-imports

test: $(READY) ## Run the tests
	@$(BYTECODE)
	$(PYTEST) -m "not slow"

test-all: $(READY) ## Run the slow tests too
	@$(BYTECODE)
	$(PYTEST)

renew: $(READY) ## Renew the pinned hashes of the Verilog and hand-over files, after changing them on purpose
	$(BIN)/python tests/stored/renew.py

bench: $(if $(BENCHMARK),$(READY)) ## Run one benchmark and renew its table: make bench NAME=accuracy
ifeq ($(BENCHMARK),)
	@echo "Run make bench NAME=..., with one of these names: $(BENCHMARKS)" >&2; exit 2
else
	$(if $(EXTRA_$(BENCHMARK)),$(INSTALL) ".[$(EXTRA_$(BENCHMARK))]")
	$(if $(CHECK_$(BENCHMARK)),$(BIN)/python -m pytest $(CHECK_$(BENCHMARK)))
	PATH="$$PWD/$(BIN):$$PATH" $(BIN)/python bench/$(subst -,_,$(BENCHMARK)).py $(ARGS)
endif

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

$(READY): pyproject.toml
	@bash .ci/environment
	$(INSTALL) ".[dev,fpga]"
	@touch $@
