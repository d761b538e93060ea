PYTHON ?= python3
CONFIG ?= configs/vdqn_atari.yaml
BIN := .venv/bin

.PHONY: train smoke test lint install peers

train: install
	$(BIN)/vdqn fit --config $(CONFIG) $(ARGS)

smoke: install
	$(BIN)/vdqn fit --config smoke --wandb.mode disabled
	$(BIN)/vdqn suite --config smoke

test: install
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev,box2d,minatar,minigrid,onnx]'
	touch $@

# The libraries that benchmarks/ compares with. Tianshou needs an older filelock than we pin.
peers: .venv-peers/.installed

.venv-peers/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-peers
	grep -v '^filelock==' constraints.txt > .venv-peers/constraints.txt
	.venv-peers/bin/pip install --quiet -c .venv-peers/constraints.txt -e '.[peers]'
	touch $@
