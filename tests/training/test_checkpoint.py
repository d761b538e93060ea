"""Damaged, foreign and strangers' files."""

import json
import os
import shutil
import sys
import zipfile

import pytest
import torch
from runs import checkpoint, contents
from tiny import tiny_config

from vdqn_lightning import InputError, evaluate, fit, load_config, load_policy, resume

LONGER = {"train.total_steps": 210}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return fit(tiny_config({}, tmp_path_factory.mktemp("original") / "run")).dir


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def assert_refused(run, message):
    before = contents(run)
    with pytest.raises(InputError, match=message):
        resume(run, LONGER)
    assert contents(run) == before


def cut(path):
    path.write_bytes(path.read_bytes()[:-300])


def flip(path):
    content = bytearray(path.read_bytes())
    at = len(content) // 2
    if path.suffix == ".ckpt":  # inside a weight, where torch.load would notice nothing
        weight = next(iter(torch.load(path, weights_only=True)["state_dict"].values()))
        at = content.index(weight.numpy().tobytes())
    content[at] ^= 1
    path.write_bytes(content)


def edit(change):
    def apply(path):
        content = torch.load(path, weights_only=True)
        change(content)
        torch.save(content, path)

    return apply


def another_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("notes.txt", "hello")


def test_run_folder_holds_the_documented_files(original):
    assert sorted(contents(original)) == [
        ".lock",
        "checkpoints/best.ckpt",
        "checkpoints/last.ckpt",
        "checkpoints/resume-200/rank0/frames.bin",
        "checkpoints/resume-200/rank0/state.pt",
        "config.yaml",
        "evaluations.jsonl",
        "metrics.jsonl",
        "run.json",
    ]
    for name in ("last.ckpt", "best.ckpt"):
        ours = checkpoint(original, name)["vdqn"]
        assert ours.keys() == {
            "format_version",
            "config",
            "spec",
            "clock",
            "metrics",
            "engine",
            "reward_unit",
        }
        assert ours["format_version"] == 4


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut, "cut short"),
        (lambda path: path.write_bytes(b""), "cut short"),
        (flip, "checksum"),
        (lambda path: path.write_text("version https://git-lfs"), "no checkpoint"),
        (another_zip, "no checkpoint"),
        (lambda path: torch.save({"state_dict": {}}, path), "another program wrote it"),
        (lambda path: torch.save([1, 2], path), "another program wrote it"),
        (edit(lambda c: c["vdqn"].update(format_version=5)), "version 5, newer .* Upgrade"),
        (edit(lambda c: c["vdqn"].pop("spec")), "does not hold what it should"),
        (edit(lambda c: c.update(state_dict={})), "does not hold what it should"),
    ],
)
def test_bad_checkpoint_is_refused_with_the_cause(run, damage, message):
    damage(run / "checkpoints/last.ckpt")
    assert_refused(run, f"last.ckpt.*{message}")
    with pytest.raises(InputError, match=message):
        load_policy(run / "checkpoints/last.ckpt")


@pytest.mark.parametrize("name", ["state.pt", "frames.bin"])
@pytest.mark.parametrize(
    ("damage", "message"), [(cut, "cut short"), (flip, "damaged"), (os.remove, "missing")]
)
def test_bad_rank_state_is_refused_with_the_cause(run, name, damage, message):
    damage(run / "checkpoints/resume-200/rank0" / name)
    assert_refused(run, f"{name} is .*{message}")


def test_lost_checkpoint_never_restarts_the_run(run):
    (run / "checkpoints/last.ckpt").unlink()
    assert_refused(run, "last.ckpt is missing, though it was saved at step 200")


def test_best_checkpoint_cannot_stand_in_for_the_last(run):
    shutil.copy(run / "checkpoints/best.ckpt", run / "checkpoints/last.ckpt")
    assert_refused(run, "does not hold what it should")


def test_checkpoint_of_another_run_is_refused(run, tmp_path):
    other = fit(tiny_config({"seed": 1, "train.total_steps": 40}, tmp_path / "other")).dir
    shutil.copy(other / "checkpoints/last.ckpt", run / "checkpoints")
    assert_refused(run, "seed")


def test_run_folder_of_a_newer_format_is_refused(run):
    (run / "run.json").write_text(json.dumps({"format_version": 5}))
    assert_refused(run, "run.json has format version 5")
    with pytest.raises(InputError, match="format version 5"):
        evaluate(run)


def test_pickled_code_is_never_run(run, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for name in ("last.ckpt", "best.ckpt"):
        edit(lambda content: content.update(extra=Payload()))(run / "checkpoints" / name)
    for use in (lambda: resume(run, LONGER, trust=True), lambda: evaluate(run, trust=True)):
        with pytest.raises(InputError, match="Nothing in it was run"):
            use()
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("naming", "needed_to_play"),
    [
        ({"env.id": "stranger:Env-v0"}, True),
        ({"network.torso": "stranger:Torso"}, True),
        ({"loss.sigma": "stranger:loss"}, False),
        ({"explore.bonus": "stranger:Bonus", "explore.count_bonus": 1}, False),
        ({"trainer.callbacks": ["stranger.Callback"]}, False),
    ],
)
def test_nothing_that_a_run_names_is_imported_without_trust(
    run, monkeypatch, naming, needed_to_play
):
    (run / "stranger.py").write_text("open('imported', 'w').close()\nraise ImportError('seen')")
    monkeypatch.chdir(run)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    config = load_config(run / "config.yaml", overrides=naming)
    (run / "config.yaml").write_text(config.to_yaml())
    edit(lambda c: c["vdqn"].update(config=config.to_dict()))(run / "checkpoints/best.ckpt")

    assert_refused(run, "names code to import .*stranger.*\n.*--trust")
    if needed_to_play:
        with pytest.raises(InputError, match="--trust"):
            evaluate(run, 1)
    else:
        assert len(evaluate(run, 1).returns) == 1
    assert not (run / "imported").exists()

    for allowed in ({"overrides": LONGER, "trust": True}, {"overrides": LONGER | naming}):
        with pytest.raises(InputError, match="ImportError: seen"):
            resume(run, **allowed)
    assert (run / "imported").exists()
