"""Stepping our environments, and their actor, in tests."""

import numpy as np

from vdqn_lightning import load_config
from vdqn_lightning.envs.factory import training_env
from vdqn_lightning.envs.gym.function import using, with_function


def environment(env_id, overrides=None):
    return training_env(load_config(overrides={"env.id": env_id} | (overrides or {})))


def environment_from(function, overrides=None):
    config = with_function(load_config(overrides=overrides or {}), function)
    with using(function, config.env.id):
        return training_env(config)


def random_actions(env, count):
    return np.random.default_rng(0).integers(env.spec.actions, size=count).tolist()


def trace(env, actions):
    """All that an agent would see of these actions, through the ends of episodes."""
    seen = []
    for action in actions:
        step = env.step(action)
        seen.append((env.observation.tobytes(), *step[1:7], env.episode_return, env.episode_steps))
        if step.terminated or step.truncated:
            seen.append(env.reset().tobytes())
    return seen


def assert_restores_exactly(env_id, overrides, before, after):
    """Into another environment, which is in another episode."""
    from vdqn_lightning.runs.serialization import pack, unpack

    first, second = environment(env_id, overrides), environment(env_id, overrides)
    actions = random_actions(first, before + after)
    first.reset(1)
    trace(first, actions[:before])
    state, observation = first.state_dict(), first.observation.copy()
    unbroken = trace(first, actions[before:])

    second.reset(2)
    second.load_state_dict(unpack(pack(state)))

    np.testing.assert_array_equal(second.observation, observation)
    assert trace(second, actions[before:]) == unbroken
    assert any(isinstance(entry, bytes) for entry in unbroken), "no episode ended"


def random_play(config, steps, rank=0, ranks=1):
    """The actor after `steps` random steps in each environment, and all that its replay holds."""
    from vdqn_lightning.agents import make_learner, make_network
    from vdqn_lightning.core.clock import Clock
    from vdqn_lightning.envs.factory import env_spec
    from vdqn_lightning.replay.buffer import Replay
    from vdqn_lightning.rollout.actor import Actor
    from vdqn_lightning.system.ranks import Ranks

    spec, place = env_spec(config), Ranks(rank, ranks)
    replay = Replay(config, spec, place)
    actor = Actor(make_learner(config, make_network(config, spec)), replay, place, Clock(0, 1))
    for _ in range(steps):
        actor.step(epsilon=1.0, at_random=True)
    return actor, replay.batch(np.arange(len(replay)), np.ones(len(replay), np.float32))
