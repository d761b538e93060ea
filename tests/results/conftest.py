import json

import pytest

SIGMA_LOSS = {"DDQN": "none", "V-DQN": "variance", "TD-DQN": "td"}
EVERY = 1000  # steps between evaluations


@pytest.fixture
def root(tmp_path, monkeypatch):
    """No test of these runs rests on the bootstrap's precision."""
    monkeypatch.setattr("vdqn_lightning.results.stats.bootstrap.RESAMPLES", 100)
    return tmp_path / "runs"


@pytest.fixture
def make_run(root):
    """Writes a run folder with one evaluation for each of `returns`, and gives its path."""
    made = []

    def make(label, game, returns, seed=0, *, status="finished", name=None, record=(), **settings):
        folder = root / (name or f"suite/run{len(made):03}")
        made.append(folder)
        folder.mkdir(parents=True)
        method = {"loss.sigma": SIGMA_LOSS[label]} if label in SIGMA_LOSS else {"run.label": label}
        overrides = {"seed": seed, "env.id": game, "train.prefill_steps": 0, **method}
        overrides["train.total_steps"] = 3 * EVERY
        overrides |= {key.replace("__", "."): value for key, value in settings.items()}
        (folder / "config.yaml").write_text(json.dumps(overrides))
        steps = overrides["train.total_steps"] if status == "finished" else len(returns) * EVERY
        record = {"format_version": 1, "status": status, "agent_steps": steps, **dict(record)}
        (folder / "run.json").write_text(json.dumps(record))
        evaluations, metrics = [], []
        for count, value in enumerate(returns, start=1):
            clock = {"agent_steps": count * EVERY, "frames": 4 * count * EVERY}
            evaluations.append({**clock, "return_mean": value, "returns": [value]})
            metrics.append({**clock, "explore/nongreedy_rate": 0.05, "value/sigma_mean": 1 / count})
        for file, lines in (("evaluations.jsonl", evaluations), ("metrics.jsonl", metrics)):
            (folder / file).write_text("".join(json.dumps(line) + "\n" for line in lines))
        return folder

    return make


@pytest.fixture
def make_seeds(make_run):
    """Writes a run for each of `finals`, which starts at 0 and ends at that score."""

    def make(label, finals, game="Task-v0", **settings):
        return [
            make_run(label, game, [0, final, final], seed, **settings)
            for seed, final in enumerate(finals)
        ]

    return make


@pytest.fixture
def records():
    """Gives the rows of a report's table as dicts."""

    def read(report, name):
        table = report.tables[name]
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]

    return read


@pytest.fixture
def keep(tmp_path):
    """Writes a report's scores.csv and curves.csv alone into a folder, and gives that."""

    def write(report, folder=tmp_path / "kept"):
        folder.mkdir(exist_ok=True)
        for name in ("scores", "curves"):
            (folder / f"{name}.csv").write_text(report.tables[name].csv())
        return folder

    return write
