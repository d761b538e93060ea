"""The warnings about settings that are allowed, but are seldom meant."""

import pytest
from tiny import tiny_config

from vdqn_lightning.training.preflight.checks import warn_of_oddities


@pytest.mark.parametrize(
    ("way", "warns"),
    [
        ({}, True),
        ({"loss.sigma": "variance"}, True),  # with c = 0
        ({"loss.sigma": "variance", "explore.c": 0.1}, False),
        ({"explore.epsilon_start": 0.1}, False),
        ({"network.noisy": True}, False),
        ({"network.heads": 2}, False),
        ({"explore.reward_bonus": 0.1}, False),
        ({"explore.episodic": "first_visit"}, False),
    ],
)
def test_only_an_agent_without_any_way_to_explore_is_told_so(way, warns, capsys):
    warn_of_oddities(tiny_config({"loss.sigma": "none", "explore.c": 0} | way))
    assert ("no way to explore" in capsys.readouterr().err) == warns
