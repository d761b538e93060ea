"""Everything that can be refused before a run writes its first byte."""

from contextlib import closing

import torch

from vdqn_lightning.agents import make_network
from vdqn_lightning.config.algorithms import CONTROL_LABEL
from vdqn_lightning.config.key import code_name
from vdqn_lightning.config.schema import Config, OptimConfig
from vdqn_lightning.core.errors import InputError, RunError, locate
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs.base import USERS_ERRORS
from vdqn_lightning.envs.factory import (
    evaluation_env,
    evaluation_envs,
    refuse_normalize_observation,
    training_env,
    training_envs,
)
from vdqn_lightning.nets.network import Network
from vdqn_lightning.runs import rank_state, serialization
from vdqn_lightning.runs.checkpoint import Checkpoint, reading
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.runs.stored import WITHOUT_CONFIG, require_same_run
from vdqn_lightning.system import devices, memory
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.messages import warn
from vdqn_lightning.training.preflight.footprint import estimate
from vdqn_lightning.training.preflight.plugin_checks import try_plugins
from vdqn_lightning.training.warm_start import warm_start


def check_config(config: Config, resumes: bool = False) -> EnvSpec:
    """Refuse what cannot run on this machine."""
    on_gpu = devices.choose_accelerator(config.trainer) == "cuda"
    shapes = check_parts(config, resumes)
    _check_memory(config, shapes, on_gpu)
    if config.network.init_from and not resumes:  # A resume has weights of its own.
        warm_start(make_network(config, shapes.spec), config.network.init_from)
    return shapes.spec


def check_parts(config: Config, resumes: bool = False) -> Network:
    """Build each part once. Returns the network on the meta device, where it takes no memory."""
    config.check_prefill()
    with closing(training_env(config)) as env:
        if not resumes:
            refuse_normalize_observation(env, resumes)
        env.reset(0)
        try:  # now, and not at the first checkpoint, hours into the run
            serialization.pack(env.state_dict())
        except USERS_ERRORS as error:
            cause = error if isinstance(error, RunError) else f"state_dict() raised {locate(error)}"
            raise InputError(f"{config.env.id}: {cause}") from error
    if config.eval.env_kwargs:
        with closing(evaluation_env(config, like=env.spec)) as tested:
            tested.reset(0)
    if env.spec.game is None:
        _check_second_instances(config)
    try_plugins(config, env.spec)
    if config.trainer.callbacks or config.trainer.loggers:  # Lightning is slow to import.
        from vdqn_lightning.training.callbacks import loggers, users

        users.users_callbacks(config)
        loggers.check_loggers(config)
    with torch.device("meta"):
        return make_network(config, env.spec)


def warn_of_oddities(config: Config) -> None:
    explore, network, optim = config.explore, config.network, config.optim
    weighted = explore.c or explore.c_end or code_name(explore.rule)
    by_sigma = config.loss.sigma != "none" and weighted
    by_chance = explore.epsilon_start or explore.epsilon_end or network.noisy or network.heads > 1
    by_reward = explore.reward_bonus or explore.episodic or config.has_actor
    if not (by_sigma or by_chance or by_reward or config.label == CONTROL_LABEL):
        warn(
            "This agent has no way to explore: ε is 0, and σ is off or has no weight. "
            "For the ε-greedy baseline, start from the preset ddqn_atari or set explore.epsilon_*."
        )
    if optim.optimizer != "adam" and optim.eps != OptimConfig.eps:
        warn("optim.eps applies only to adam. Another optimizer takes its ε from its init_args.")
    if optim.lr_end == 0 and 0 < (optim.lr_decay_steps or 0) < config.train.total_steps:
        warn(
            f"The learning rate is 0 from step {optim.lr_decay_steps:,} on (optim.lr_end, "
            "optim.lr_decay_steps), so the steps after that learn nothing. With "
            "optim.lr_decay_steps null, it falls over the whole run."
        )
    if config.train.prefill_steps == config.train.total_steps:
        warn("train.prefill_steps takes up all of train.total_steps, so this run learns nothing.")
    if config.eval.every_steps > config.train.total_steps:
        warn("eval.every_steps exceeds train.total_steps, so this run is never evaluated.")


def check_resumable(config: Config, folder: RunFolder, spec: EnvSpec) -> None:
    """Refuse a checkpoint that is not whole, or not this config's."""
    if not folder.last.exists():
        if (steps := folder.read_record().get("checkpoint_steps")) is not None:
            raise InputError(f"{folder.last} is missing, though it was saved at step {steps}.")
        return  # ended before its first checkpoint, so it starts again
    checkpoint = Checkpoint.read(folder.last)
    try:
        require_same_run(checkpoint.config, config)
    except InputError as error:  # The plan agrees with config.yaml, so that was edited or cut.
        raise InputError(f"{error}\n{WITHOUT_CONFIG}") from None
    checkpoint.require_spec(spec)
    total_steps = config.train.total_steps
    if total_steps < min(checkpoint.agent_steps, checkpoint.config.train.total_steps):
        raise InputError(
            f"train.total_steps ({total_steps:,}) is below the {checkpoint.agent_steps:,} steps "
            "that the run has already made."
        )
    checkpoint.load_into(make_network(config, checkpoint.spec))
    with reading(folder.last):
        manifests = checkpoint.content["callbacks"]["LastCheckpoint"]["manifests"]
    for rank, manifest in enumerate(manifests):
        path = rank_state.folder(folder, checkpoint.agent_steps, rank)
        if path.parent.exists() or config.checkpoint.save_replay:
            rank_state.verify(path, manifest)


def _check_second_instances(config: Config) -> None:
    """Some simulators allow a process only one."""
    for count, make in (config.env.count, training_envs), (config.eval.env_count, evaluation_envs):
        if (count or 0) > config.trainer.world_size:
            make(config, 2).close()
    if config.eval.every_steps and (config.eval.env_kwargs or config.eval.max_episode_steps):
        with closing(training_envs(config, 1)) as training:
            try:
                evaluation_envs(config, 1).close()
            except InputError:
                training[0].require_lendable()


def _check_memory(config: Config, network: Network, on_gpu: bool) -> None:
    available = memory.memory_bytes() * config.trainer.num_nodes
    cores = max(usable_cores() // config.trainer.devices, 1)
    if estimate(config, network, on_gpu, cores, probe=False).memory > available:
        estimate(config, network, on_gpu, cores, probe=True).require_room(config, available)
