DIM ?= 30
BX ?= 5
BF ?= 6
BW ?= 10
OUT ?= out
FASHION ?= /usr/share/datasets/fashion-mnist

BIN := .venv/bin
READY := .venv/installed
CORE := $(OUT)/core_d$(DIM)_$(BX)_$(BF)_$(BW)
GENERATE := $(BIN)/svmgen generate --dim $(DIM) --bx $(BX) --bf $(BF) --bw $(BW) -o "$(CORE)"
PACKAGES := util spec model hdl sim energy flow cli
PYTEST := $(BIN)/python -m pytest -n auto --dist worksteal

.PHONY: all paper lifetime field verilog core sim energy lint bytecode test test-all renew docs bench race gpu proofs accuracy kernels validate field-costs gate-costs buses library targets frozen kernel-race fashion fpga riscv help

all: $(READY) ## Find the core with the least energy for the built-in data (the default)
	$(BIN)/svmgen explore -o "$(OUT)/explore"

paper: $(READY) ## Design a core by the paper's method, and redraw the paper's figures
	$(BIN)/svmgen design -o "$(OUT)/design"
	$(BIN)/svmgen paper -o "$(OUT)/paper"

verilog: $(READY) ## Generate one core: make verilog BX=5 BF=6 BW=10 DIM=30
	$(GENERATE)

# A core that is there already is checked as it lies, with any edits.
core: $(READY)
	@test -f "$(CORE)/svm_sgd.v" || $(GENERATE)

sim: core ## Verify that core against the golden model
	$(BIN)/svmgen verify "$(CORE)"

energy: core ## Count its netlist and sweep its energy
	$(BIN)/svmgen energy "$(CORE)"

# mypy cannot follow an editable install that renames folders, so it reads them through links.
lint: $(READY) ## Run ruff, strict mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p build/lint/svmgen && for name in $(PACKAGES); do ln -sfn ../../../$$name build/lint/svmgen/$$name; done
	$(BIN)/mypy
	$(BIN)/lint-imports

# Hundreds of tests start another Python, which would compile the source again wherever it may not store bytecode.
bytecode: $(READY)
	@$(BIN)/python -m compileall -q $(PACKAGES)

test: bytecode ## Run the tests
	$(PYTEST) -m "not slow"

test-all: bytecode ## Run the slow tests too
	$(PYTEST)

renew: $(READY) ## Renew the pinned hashes of the Verilog and hand-over files, after changing them on purpose
	$(BIN)/python tests/stored/renew.py

docs: $(READY) ## Fill the manual's tables of ports and registers from spec/
	$(BIN)/python bench/spec_tables.py

bench: race ## Measure all speed targets
	$(BIN)/python bench/speed.py
	$(BIN)/python bench/interfaces.py

race: $(READY) ## Race SP-SVM against other solvers, on an idle machine
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[bench]"
	FASHION="$(FASHION)" $(BIN)/python bench/race.py

gpu: $(READY) ## Test SP-SVM on an NVIDIA GPU, and time it against the CPU
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[gpu]"
	$(BIN)/python -m pytest tests/model/spsvm/test_spsvm_devices.py
	FASHION="$(FASHION)" $(BIN)/python bench/gpu.py

proofs: $(READY) ## Time the proofs of five cores
	$(BIN)/python bench/proofs.py

accuracy: $(READY) ## Compare default designs with LinearSVC on the files in SVMGEN_DATA
	$(BIN)/python bench/accuracy.py

kernels: $(READY) ## Hold kernel cores to their accuracy targets on the files in SVMGEN_DATA
	$(BIN)/python bench/kernels.py

validate: $(READY) ## Judge both energy models against SPICE, on the cards in SVMGEN_TECH
	$(BIN)/python bench/validate.py

field-costs: $(READY) ## Cost each option for the field in one small core
	$(BIN)/python bench/field_costs.py

gate-costs: $(READY) ## Cost clock gates and fewer features in one small core, by block
	$(BIN)/python bench/gate_costs.py

buses: $(READY) ## Cost each bus around one small core, in area and energy
	$(BIN)/python bench/buses.py

library: $(READY) ## Compare N_FA and L_FA with area and delay in the cell library in SVMGEN_TECH
	$(BIN)/python bench/library.py

targets: $(READY) ## Search five data sets in five outer folds each, and judge the results against the energy targets
	$(BIN)/python bench/targets.py

lifetime: $(READY) ## Teach the recommended cores of nine data sets for a lifetime, and judge them on test rows
	$(BIN)/python bench/lifetime.py

field: $(READY) ## Design cores that adapt for five data sets, and judge them against the targets for the field
	$(BIN)/python bench/field.py

frozen: $(READY) ## Race frozen cores against alkaid, in the cell library in SVMGEN_TECH
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[bench]"
	$(BIN)/python bench/frozen_race.py

kernel-race: $(READY) ## Race frozen kernel cores against an MLP and boosted trees, on SVMGEN_DATA and SVMGEN_TECH
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[bench]"
	$(BIN)/python bench/kernel_race.py

fashion: $(READY) ## Train a folded core on Fashion-MNIST in Verilator: make fashion FASHION=folder
	$(BIN)/python bench/fashion.py "$(FASHION)"

fpga: $(READY) ## Place and route cores for an iCE40 and an ECP5, with Yosys and nextpnr
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[fpga]"
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python bench/fpga.py

riscv: $(READY) ## Build a RISC-V system around a core, and print the core learning from a C program's samples
	$(BIN)/python bench/riscv.py

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

$(READY): pyproject.toml
	@bash .ci/environment
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@
