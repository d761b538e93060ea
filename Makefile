PYTHON ?= python3
CONFIG ?= configs/vdqn_atari.yaml
BIN := .venv/bin
# pip would take minutes to compile every module. Python compiles the few in use, and must keep them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train smoke test lint docs install peers gpu-check

train: install
	$(BIN)/vdqn fit --config $(CONFIG) $(ARGS)

smoke: install
	$(BIN)/vdqn fit --config smoke --wandb.mode disabled
	$(BIN)/vdqn suite --config smoke

test: install
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

gpu-check: install
	$(BIN)/python benchmarks/gpu_check.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: install
	$(BIN)/mkdocs build --strict

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --disable-pip-version-check -c constraints.txt -e '.[dev,minatar,minigrid,onnx]'
	touch $@

# The libraries that benchmarks/ compares with. Tianshou needs older filelock and pandas than we
# pin, and Rejax a folder of its own.
peers: .venv-peers/.installed

.venv-peers/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-peers
	grep -Ev '^(filelock|pandas.*)==' constraints.txt > .venv-peers/constraints.txt
	.venv-peers/bin/pip install --quiet -c .venv-peers/constraints.txt -e '.[peers]'
	.venv-peers/bin/pip install --quiet --target .venv-peers/rejax rejax==0.1.3 gymnax==0.0.9
	touch $@
