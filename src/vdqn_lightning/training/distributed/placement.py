"""This process's place among a run's ranks."""

import os
from dataclasses import dataclass
from typing import Self

from vdqn_lightning.config.schema import TrainerConfig
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.system.messages import warn


@dataclass(frozen=True)
class Placement:
    rank: int  # this process's own, or the first of those that it must start
    starts_ranks: bool

    @classmethod
    def find(cls, config: TrainerConfig) -> Self:
        """One process a rank, as torchrun or srun start them; or else one a node."""
        env, size = os.environ, config.world_size
        if size == 1:
            if "LOCAL_RANK" in env and env.get("WORLD_SIZE", "1") != "1":
                warn(
                    f"WORLD_SIZE is {env['WORLD_SIZE']}, but trainer.devices is 1, so each process "
                    "trains a run of its own."
                )
            return cls(0, starts_ranks=False)
        if "RANK" in env and "LOCAL_RANK" in env:
            if env.get("WORLD_SIZE") != str(size):
                raise InputError(
                    f"WORLD_SIZE is {env.get('WORLD_SIZE')}, but trainer.devices × "
                    f"trainer.num_nodes is {size}."
                )
            place = cls(int(env["RANK"]), starts_ranks=False)
        elif env.get("SLURM_STEP_NUM_TASKS") == str(size):
            place = cls(int(env["SLURM_PROCID"]), starts_ranks=False)
        elif config.num_nodes == 1:
            return cls(0, starts_ranks=True)
        else:
            node = env.get("NODE_RANK", env.get("SLURM_NODEID", ""))
            if not node.isdecimal() or int(node) >= config.num_nodes:
                raise InputError(
                    f"With trainer.num_nodes {config.num_nodes}, run the command on each node with "
                    f"NODE_RANK (0 to {config.num_nodes - 1}), MASTER_ADDR and MASTER_PORT set."
                )
            place = cls(int(node) * config.devices, starts_ranks=True)
        if not (env.get("MASTER_ADDR") and env.get("MASTER_PORT")):
            raise InputError("Set MASTER_ADDR and MASTER_PORT to where the ranks reach node 0.")
        return place
