import io
from pathlib import Path

import pytest
import yaml
from presets import OVERLAYS
from tiny import TINY, assert_same_weights, weights

from vdqn_lightning import Config, load_config
from vdqn_lightning.cli import COMMANDS, main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def printed(capsys):
    def settings(line):
        assert main(["fit", *line.split(), "--print_config"]) == 0
        return yaml.safe_load(capsys.readouterr().out)

    return settings


@pytest.mark.parametrize(
    "line",
    [
        "--train.total_steps 70K --config vdqn_cartpole --config short",
        "--config vdqn_cartpole --train.total_steps=70K --config=short",
        "--config vdqn_cartpole --config short --train.total_steps 1M --train.total_steps 70K",
    ],
)
def test_a_flag_beats_every_file_wherever_it_stands(printed, line):
    train = printed(line)["train"]
    assert train["total_steps"] == 70_000
    assert train["prefill_steps"] == load_config("short").train.prefill_steps
    assert train["batch_size"] == load_config("vdqn_cartpole").train.batch_size


def test_a_sweeps_flags_have_their_plain_meaning(printed):
    settings = printed(
        "--train.total_steps=1000000.0 --loss.double=False --optim.max_grad_norm=None "
        "--loss.sigma=None --optim.lr=6.25e-05 --run.label=None --config vdqn_atari"
    )
    meant = Config(
        train={"total_steps": 1_000_000},
        loss={"double": False, "sigma": "none"},
        optim={"max_grad_norm": None},
    )
    assert settings == meant.to_dict()


def test_print_config_writes_nothing_and_is_taken_back(capsys, tmp_path):
    flags = ["--env.kwargs.size", "5", "--wandb.tags", "1e6,no", "--print_config"]
    assert main(["fit", "--config", "smoke", *flags]) == 0
    first = capsys.readouterr().out
    assert list(tmp_path.iterdir()) == []
    Path("mine.yaml").write_text(first)
    assert main(["fit", "--config", "mine.yaml", "--print_config"]) == 0
    assert capsys.readouterr().out == first


def test_print_config_is_utf8_in_any_locale(monkeypatch):
    with monkeypatch.context() as patch, Path("mine.yaml").open("wb") as file:
        patch.setattr("sys.stdout", stdout := io.TextIOWrapper(file, "ascii"))
        assert main(["fit", "--run.label", "Größe σ", "--print_config"]) == 0
        stdout.flush()
    assert load_config("mine.yaml").run.label == "Größe σ"


def test_a_runs_config_repeats_the_run_and_never_overwrites_it(capsys):
    assert main(["fit", *(f"--{key}={value}" for key, value in TINY.items()), "--seed=5"]) == 0
    first = Path(capsys.readouterr().out.strip())
    assert first.parent == Path("runs").absolute()
    again = ["fit", "--config", str(first / "config.yaml")]

    assert main(again) == 2
    assert "already holds a run" in capsys.readouterr().err

    assert main([*again, "--run.name", "null"]) == 0
    second = Path(capsys.readouterr().out.strip())
    assert second != first
    assert_same_weights(weights(first), weights(second))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Name a command"),
        ("fitt", "Name a command first: fit"),
        ("fit", "--config vdqn_atari"),
        ("fit smoke", "arguments: smoke"),
        ("fit --config smok", "Did you mean smoke"),
        ("fit --confg smoke", "confg is not a key"),
        ("fit --config smoke --train.total 5", "Did you mean train.total_steps"),
        ("fit --config smoke --train.total-steps 5", "Did you mean train.total_steps"),
        ("fit --config smoke --lr 1", "Did you mean optim.lr"),
        ("fit --config smoke --seed", "--seed: expected one argument"),
        ("fit --config smoke --explore.c -1e-3", "explore.c must be at least 0, not -0.001"),
        ("fit --config smoke --train.total_steps 100", "train.prefill_steps (200) exceeds"),
        ("fit --config smoke --run.name ../out", "inside run.root"),
        ("fit --config smoke --env.id Pendulum-v1", "continuous actions"),
        ("fit --config smoke --env.id Brekout", "Did you mean Breakout"),
        ("fit --config smoke --env.id absent_module:Maze-v0", "cannot import absent_module"),
        ("fit --config smoke --env.kwargs.size 3", "unexpected keyword argument 'size'"),
        ("fit --config smoke --network.torso absent_module:net", "cannot import absent_module"),
        ("fit --config vdqn_cartpole --network.torso nature", "needs images"),
        ("fit --resume absent", "holds no run"),
    ],
)
def test_bad_input_exits_with_2_and_a_short_message_and_writes_nothing(
    line, cause, capsys, tmp_path
):
    assert main(line.split()) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert err.startswith("vdqn: error: ")
    assert cause in err
    assert len(err.splitlines()) <= 3
    assert list(tmp_path.iterdir()) == []


def test_help_lists_the_commands(capsys):
    assert main(["--help"]) == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines()[2:]]
    assert listed == list(COMMANDS)


def test_help_shows_every_key_with_its_default_as_one_types_it(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["fit", "--help"])
    assert stop.value.code == 0
    text = " ".join(capsys.readouterr().out.split())
    assert [key for key in Config().to_flat() if f"--{key} VALUE" not in text] == []
    assert "torso's layers. Unless a file sets it: [128]." in text
    assert "W&B tags. Unless a file sets it: []." in text


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("--resume runs/a/checkpoints/last.ckpt", "the run's folder"),
        ("--config vdqn_deep_sea --loss.sigma none", "replay.bonus_weight, loss.sigma_discount"),
    ],
)
def test_a_near_miss_says_what_to_do(line, hint, capsys):
    assert main(["fit", *line.split()]) == 2
    assert hint in capsys.readouterr().err


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_an_overlay_gets_a_warning_only_before_its_preset(overlay, capsys):
    preset = "pendulum" if overlay == "sac" else "tddqn_atari"
    assert main(["fit", "--config", overlay, "--config", preset, "--print_config"]) == 0
    assert f"Put --config {overlay} after it" in capsys.readouterr().err
    for below in (preset,) if overlay == "sac" else (preset, "ddqn_atari"):
        configs = [f"--config={name}" for name in (below, "short", overlay)]
        assert main(["fit", *configs, "--print_config"]) == 0
        assert not capsys.readouterr().err
