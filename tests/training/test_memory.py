"""Settings that are in range but cannot fit are refused before their memory is allocated."""

import tracemalloc

import pytest
import torch

from vdqn_lightning import InputError, load_config
from vdqn_lightning.system import memory
from vdqn_lightning.training.preflight import checks

GB = 10**9
WIDE = {"network.heads": 256, "network.quantiles": 1024}


@pytest.fixture
def refusal(monkeypatch):
    """The message for some settings on a machine with 32 GB. No real weight may be made."""
    monkeypatch.setattr(memory, "memory_bytes", lambda: 32 * GB)

    def require_meta(_module, _name, weight):
        assert weight.is_meta

    def refuse(overrides):
        with pytest.raises(InputError) as caught:
            checks.check_config(load_config(overrides={"trainer.accelerator": "cpu"} | overrides))
        return str(caught.value)

    with torch.nn.modules.module.register_module_parameter_registration_hook(require_meta):
        yield refuse


def gigabytes(message):
    return float(message.partition("would take about ")[2].split()[0].replace(",", ""))


def test_many_heads_with_many_quantiles_are_refused_by_name(refusal):
    message = refusal(WIDE)
    assert "network.heads 256, network.quantiles 1,024" in message
    assert "32.0 GB are available" in message
    outputs = 256 * 1024 * (6 + 1)  # Pong's advantages, and the value
    assert gigabytes(message) > 6 * 4 * 512 * outputs / GB


def test_weights_that_cannot_fit_are_refused_by_name(refusal):
    message = refusal({"env.id": "CartPole-v1", "network.mlp_units": [16_384] * 9})
    assert "network.mlp_units [16384, " in message
    assert gigabytes(message) == pytest.approx(6 * 4 * 8 * 16_384**2 / GB, rel=0.02)


def test_too_many_workers_are_refused_by_name(refusal, monkeypatch):
    monkeypatch.setattr(checks, "_check_second_instances", lambda _: None)  # It would start some.
    message = refusal({"env.id": "CartPole-v1", "env.count": 4096, "env.workers": 4096})
    assert message.startswith("env.workers 4,096 would take")
    assert message.endswith("Lower env.workers.")


def test_checking_many_actions_takes_memory_in_proportion():
    lamp = {"env.id": "export_parts:Lamp-v0", "env.kwargs.actions": 4000}
    rule = "vdqn_lightning.exploration.action_rules:thompson"
    config = load_config(overrides=lamp | {"explore.rule": rule})
    checks.check_parts(config)  # imports what it needs
    tracemalloc.start()
    checks.check_parts(config)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 1000
