"""Prints Rejax's agent steps a second on CartPole, over SEEDS vmapped seeds of STEPS steps each.

small.py runs it in an environment of its own. The time for compiling is left out.
"""

import sys
import timeit

import jax
import rejax

seeds, steps = map(int, sys.argv[1:])
double_dueling = {"agent": "DuelingQNetwork", "ddqn": True, "target_update_freq": 256}
sizes = {
    "num_envs": 8,
    "num_epochs": 1,
    "batch_size": 64,
    "buffer_size": 100_000,
    "fill_buffer": 128,
}
agent = rejax.DQN.create(
    env="CartPole-v1", total_timesteps=steps, eval_freq=steps, **double_dueling, **sizes
)
unevaluated = agent.replace(eval_callback=lambda *_: ())
keys = jax.random.split(jax.random.PRNGKey(0), seeds)
compiled = jax.jit(jax.vmap(unevaluated.train)).lower(keys).compile()
print(seeds * steps / timeit.timeit(lambda: jax.block_until_ready(compiled(keys)), number=1))
