"""This process's place among a run's ranks."""

import os
from typing import NamedTuple

from vdqn_lightning.config.schema import TrainerConfig
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.system.messages import warn


class Placement(NamedTuple):
    rank: int  # this process's own, or the first of those that it must start
    starts_ranks: bool


def find_place(config: TrainerConfig) -> Placement:
    """One process a rank, as torchrun or srun start them; or else one a node."""
    env, size = os.environ, config.world_size
    launched = "RANK" in env and "LOCAL_RANK" in env
    if launched and env.get("WORLD_SIZE") != str(size):
        mismatch = f"WORLD_SIZE is {env.get('WORLD_SIZE')}, but trainer.devices × trainer.num_nodes"
        if size > 1:
            raise InputError(f"{mismatch} is {size}.")
        warn(f"{mismatch} is 1, so each process trains a run of its own.")
    has_own_task = launched or env.get("SLURM_STEP_NUM_TASKS") == str(size)
    if size == 1 or (config.num_nodes == 1 and not has_own_task):
        return Placement(0, starts_ranks=size > 1)
    node = env.get("NODE_RANK", env.get("SLURM_NODEID", ""))
    if not (has_own_task or (node.isdecimal() and int(node) < config.num_nodes)):
        raise InputError(f"Start it on each node with NODE_RANK (0 to {config.num_nodes - 1}).")
    if not (env.get("MASTER_ADDR") and env.get("MASTER_PORT")):
        raise InputError("Set MASTER_ADDR and MASTER_PORT to where the ranks reach node 0.")
    if has_own_task:
        return Placement(int(env["RANK" if launched else "SLURM_PROCID"]), starts_ranks=False)
    return Placement(int(node) * config.devices, starts_ranks=True)
