"""A damaged run folder is refused with a way to go on, and that way works."""

import re
import shutil

import pytest
from faults import TRIPPED
from runs import contents, record
from tiny import assert_same_weights, tiny_config, weights

from vdqn_lightning import InputError, fit, load_config
from vdqn_lightning.cli import main
from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.runs.stored import stored_config


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    root = tmp_path_factory.mktemp("originals")
    fit(tiny_config(TRIPPED, root / "finished"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAULT", "SIGTERM batch 100")
        with pytest.raises(Stopped):
            fit(tiny_config(TRIPPED, root / "stopped"))
    return root


@pytest.fixture
def run(originals, tmp_path, request):
    return shutil.copytree(originals / getattr(request, "param", "stopped"), tmp_path / "a run")


def refusal(run, capsys):
    before = contents(run)
    assert main(["fit", "--resume", str(run), "--trust"]) == 2
    assert contents(run) == before
    return capsys.readouterr().err


@pytest.mark.parametrize("name", ["frames.bin", "state.pt"])
def test_a_damaged_replay_can_be_given_up(run, name, capsys):
    (run / "checkpoints/resume-100/rank0" / name).write_bytes(b"x")
    folder, flags = re.search(r"delete (.+) and resume with (.+)\.", refusal(run, capsys)).groups()
    shutil.rmtree(folder)
    assert main(["fit", "--resume", str(run), "--trust", *flags.split()]) == 0
    assert "Resuming at step 100" in capsys.readouterr().err
    assert (record(run)["status"], record(run)["agent_steps"]) == ("finished", 200)


@pytest.mark.parametrize("run", ["stopped", "finished"], indirect=True)
def test_an_empty_record_can_be_deleted(run, originals, capsys):
    (run / "run.json").write_text("")
    assert f"Cannot read {run / 'run.json'}" in refusal(run, capsys)
    (run / "run.json").unlink()
    assert main(["fit", "--resume", str(run), "--trust"]) == 0
    assert (record(run)["status"], record(run)["agent_steps"]) == ("finished", 200)
    assert_same_weights(weights(run), weights(originals / "finished"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "cut_before"),
    [("stopped", "wandb:"), ("stopped", "  - class_path"), ("finished", "seed:")],
    indirect=["run"],
)
def test_a_cut_config_is_written_again_from_the_checkpoint(run, cut_before, originals, capsys):
    path = run / "config.yaml"
    whole = load_config(path)
    path.write_text(path.read_text().partition(cut_before)[0])
    assert "move config.yaml away" in refusal(run, capsys)
    command = ["fit", "--resume", str(run)]
    path.unlink()
    assert main(command) == 2  # The checkpoint's callback needs trust, as the file's did.
    assert main([*command, "--trust"]) == 0
    assert load_config(path) == whole
    assert_same_weights(weights(run), weights(originals / "finished"))


@pytest.mark.slow
def test_a_config_that_is_cut_at_any_line_is_never_filled_in_with_defaults(tmp_path):
    folder, lines = RunFolder(tmp_path), tiny_config().to_yaml().splitlines(keepends=True)
    for count in range(len(lines)):
        folder.config.write_text("".join(lines[:count]))
        with pytest.raises(InputError, match=r"move config\.yaml away"):
            stored_config(folder)
