"""Every key of `vdqn fit`. The defaults are the paper's V-DQN.

A key's line says all that other modules need to know of it; `key.Key` explains the marks.
"""

import math
import operator
import re
from dataclasses import field
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import Field

from vdqn_lightning.config import yaml_io
from vdqn_lightning.config.algorithms import ALGORITHMS
from vdqn_lightning.config.contradictions import refuse_contradictions
from vdqn_lightning.config.key import ClassSpec, Code, code_name
from vdqn_lightning.config.section import Section, SettingError, keys, setting
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import atari_name, game_key, reference_scores

MAX_ENVIRONMENTS = 4096
MAX_UNITS = 16_384
MIN_ADAPTED_C, MAX_ADAPTED_C = 0.0001, 1000
_EPISODIC_LABELS = {"first_visit": "First visit", "elliptical": "E3B"}
_READABLE: set[str] = set()  # The arguments that have passed a slow check, which a suite repeats.


def share(default: float | None, help: str, **marks: Any) -> Any:
    """Declare a key that lies between 0 and 1."""
    return setting(default, help, ge=0, le=1, **marks)


def operating(default: Any, help: str, **marks: Any) -> Any:
    """Declare a key that affects no result, and that a resume may change."""
    return setting(default, help, affects_results=False, resume_may_change=True, **marks)


class FolderConfig(Section):
    root: str = setting("runs", "The folder that holds run folders.", affects_results=False)
    name: str | None = setting(
        None, "The run's folder under `run.root`; null makes a unique one.", affects_results=False
    )

    def check(self) -> None:
        if self.name is None:
            return
        path = PurePosixPath(self.name)
        if not path.parts or path.parts[0].startswith(("/", "~")) or ".." in path.parts:
            raise SettingError("name", f"must name a folder inside run.root, not {self.name!r}")
        if any(len(part.encode()) > 200 for part in path.parts):
            raise SettingError("name", "is longer than the limit of 200 bytes")


class RunConfig(FolderConfig):
    label: str | None = setting(
        None,
        "The method's name in reports; null follows `loss.sigma` and `explore.episodic`.",
        part="identity",
        affects_results=False,
    )
    method: str | None = operating(
        None, "The label without a grid's values. A suite sets it.", part="identity"
    )
    point: dict[str, Any] = operating(
        {},
        "The values that a grid or a tuning chose. A suite sets it.",
        part="identity",
        holds_keys=True,
    )
    game: str | None = operating(None, "The environment's name in reports; null follows `env.id`.")
    if_exists: Literal["refuse", "resume"] = setting(
        "refuse", "What to do if the folder holds a run.", affects_results=False
    )


class AtariConfig(Section):
    frame_skip: int = setting(4, "Emulator frames per agent step.", ge=1, le=100)
    frame_stack: int = setting(4, "Frames in an observation.", ge=1, le=64)
    noop_max: int = setting(
        30, "A game starts with 1 to this many no-op frames; 0 for none.", ge=0, le=1000
    )
    sticky_prob: float | None = share(
        None,
        "Chance that a frame repeats the previous frame's action; null is the id's own: 0.25 for "
        "`ALE/Pong-v5`, 0 for `Pong`.",
    )
    terminal_on_life_loss: bool = setting(True, "A lost life ends the return, not the game.")
    fire_on_reset: bool = setting(
        True, "Press FIRE at the start and after a lost life, in games that have the button."
    )


class EnvConfig(Section):
    id: str = setting("Pong", "An Atari game, a Gymnasium id, `module:MyEnv-v0` or `module:MyEnv`.")
    kwargs: dict[str, Any] = setting(
        {}, "The environment's arguments, such as `mode` or `obs_type` on Atari."
    )
    count: int | None = setting(
        None,
        "Training environments; null is one per rank, or 16 for Atari on CUDA.",
        ge=1,
        le=MAX_ENVIRONMENTS,
    )
    workers: int | None = operating(
        None,
        "Processes that step the environments; 0 is none. Null is none, but on Atari, where it "
        "follows the cores.",
        ge=0,
        le=MAX_ENVIRONMENTS,
    )
    max_episode_steps: int | None = setting(
        None, "Time limit; null is the environment's own, 27,000 on Atari.", ge=1
    )
    reward_clip: Literal["auto", "sign", "none"] = setting(
        "auto", "Clips rewards for learning only; `auto` is `sign` on Atari."
    )
    normalize_rewards: bool = setting(
        False, "Scales rewards for learning only, by a running estimate of their size."
    )
    wrappers: tuple[ClassSpec, ...] = setting(
        (), "Gymnasium wrappers, innermost first, each `module:name` or `{class_path, init_args}`."
    )
    train_wrappers: tuple[ClassSpec, ...] = setting(
        (), "Wrappers for training alone, such as reward shaping. Scores are taken beneath them."
    )
    memory_steps: int = setting(
        0, "The agent sees so many latest observations, and its last action; 0 is off.", ge=0, le=64
    )
    action_mask: bool = setting(
        False, 'Take only the actions that `info["action_mask"]` allows.', algorithm="dqn"
    )
    channels: Literal["auto", "first", "last"] = setting(
        "auto", "Which axis of an image holds its channels; `auto` takes the shorter end."
    )
    atari: AtariConfig = field(default_factory=AtariConfig)

    @property
    def sticky_prob(self) -> float:
        """`env.atari.sticky_prob`, or what null stands for: ale-py makes -v0 and -v5 sticky."""
        if self.atari.sticky_prob is not None:
            return self.atari.sticky_prob
        name = self.id.strip().lower()
        is_game = name.startswith(("ale/", "ale_py:")) or atari_name(name)
        return 0.25 if is_game and name.endswith(("-v0", "-v5")) else 0.0

    def check(self) -> None:
        if "max_episode_steps" in self.kwargs:
            raise SettingError("kwargs", "cannot hold the time limit. Set env.max_episode_steps.")


class NetworkConfig(Section):
    torso: Literal["auto", "nature", "light", "small_conv", "mlp"] | Code = setting(
        "auto", "The shared layers; `auto` is `nature` for images of at least 36×36, else `mlp`."
    )
    mlp_units: tuple[Annotated[int, Field(ge=1, le=MAX_UNITS)], ...] = setting(
        (128,), "Widths of the `mlp` torso's layers."
    )
    hidden_units: int = setting(512, "Width of each stream.", ge=1, le=MAX_UNITS)
    dueling: bool = setting(True, "Separate value and advantage streams.", algorithm="dqn")
    layer_norm: bool = setting(False, "LayerNorm before each hidden activation.")
    normalize_inputs: bool = setting(
        False, "Centre and scale observations by their running mean and deviation."
    )
    standardize_images: bool = setting(
        False, "An image is normalized by its own pixels instead, whatever its brightness."
    )
    noisy: bool = setting(
        False,
        "Noisy layers in the Q streams; the noise is off in evaluation.",
        part="noisy",
        algorithm="dqn",
    )
    noise_scale: float = setting(
        0.5, "The size of that noise at the start.", gt=0, part="noisy", algorithm="dqn"
    )
    quantiles: int = setting(
        0,
        "Quantiles of the return that Q learns; 0 learns its mean.",
        ge=0,
        le=1024,
        algorithm="dqn",
    )
    heads: int = setting(
        1,
        "Bootstrapped heads; one acts in each episode.",
        ge=1,
        le=256,
        part="heads",
        algorithm="dqn",
    )
    mask_prob: float = setting(
        0.5,
        "Chance that each of several heads learns from a transition.",
        gt=0,
        le=1,
        part="heads",
        algorithm="dqn",
    )
    prior_scale: float = setting(
        0.0, "Weight of a fixed random network added to Q.", ge=0, part="heads", algorithm="dqn"
    )
    init_from: str | None = setting(
        None, "A run folder or checkpoint whose weights this run starts from."
    )

    def check(self) -> None:
        if self.layer_norm and 1 in (self.hidden_units, *self.mlp_units):
            raise SettingError("layer_norm", "would erase the output of a layer that has one unit")


class LossConfig(Section):
    sigma: Literal["variance", "td", "standard_error", "novelty", "none"] | Code = setting(
        "variance",
        "What σ learns; `variance` is V-DQN, `td` TD-DQN, and `none` has no σ stream.",
        part="identity",
    )
    target: Code | None = setting(
        None,
        "Your own `target(batch, online, target)`, which gives what Q learns; null is the "
        "built-in one.",
        algorithm="dqn",
    )
    sigma_weight: float = setting(1.0, "Weight of the σ term.", ge=0)
    kind: Literal["squared", "huber"] = setting("squared", "The penalty on both terms.")
    double: bool = setting(True, "The online network picks the next action.", algorithm="dqn")
    gamma: float = share(0.99, "Discount.")
    n_step: int = setting(1, "Rewards summed before the bootstrap.", ge=1, le=1000)
    cut_n_step: bool = setting(False, "An n-step return ends before an action that was not greedy.")
    advantage_learning: float = setting(
        0.0,
        "α: the target of an action loses α times its gap to the best one.",
        ge=0,
        lt=1,
        algorithm="dqn",
    )
    sigma_discount: float = share(
        0.0, "λ: how much of the next state's σ this one's takes on.", part="sigma"
    )
    temperature: float = setting(
        1.0, "Under SAC, the entropy's weight at the start.", gt=0, algorithm="sac"
    )
    target_entropy: float | None = setting(
        None,
        "Under SAC, the entropy that the temperature aims at; null is −1 per action value.",
        algorithm="sac",
    )

    @property
    def sigma_fades(self) -> bool:
        """Whether σ tends to 0 as visits add up, however noisy the rewards are."""
        return self.sigma in ("standard_error", "novelty")


class ExploreConfig(Section):
    c: float = setting(0.1, "Weight of σ when acting.", ge=0, part="acting")
    c_scales: tuple[Annotated[float, Field(ge=0)], ...] = setting(
        (),
        "Factors on c, dealt to the environments in turn; none leaves c as it is.",
        part="acting",
    )
    c_end: float | None = setting(
        None, "c at `explore.c_decay_steps`; null keeps `explore.c`.", ge=0, part="acting"
    )
    c_decay_steps: int | None = setting(
        None, "Steps over which c moves; null follows `train.total_steps`.", ge=1, part="acting"
    )
    target_rate: float | None = setting(
        None, "c adapts so that this share of actions is not greedy.", gt=0, le=0.99, part="acting"
    )
    rule: Literal["ucb", "thompson"] | Code = setting(
        "ucb",
        "How σ acts: the largest Q + cσ (Eq. 10), or the largest draw from N(Q, (cσ)²).",
        part="acting",
    )
    candidates: int = setting(
        8,
        "Under SAC, the actor's draws among which the rule chooses.",
        ge=1,
        le=1024,
        part="sigma",
        algorithm="sac",
    )
    epsilon_start: float = share(0.0, "ε at step 0.", part="epsilon", algorithm="dqn")
    epsilon_end: float = share(0.0, "ε once it has decayed.", part="epsilon", algorithm="dqn")
    epsilon_decay_steps: int | None = setting(
        250_000,
        "Steps of linear decay; null is a fifth of `train.total_steps`, up to 250K.",
        ge=0,
        part="epsilon",
        algorithm="dqn",
    )
    epsilon_repeat: bool = setting(
        False,
        "A random action is held for a drawn number of steps (εz-greedy).",
        part="held_actions",
        algorithm="dqn",
    )
    prefill: Literal["random", "policy"] = setting("random", "Who acts during the prefill.")
    count_bonus: float = setting(
        0.0, "Scale of the bonus b that σ takes on; 0 is off.", ge=0, part="sigma"
    )
    reward_bonus: float = setting(
        0.0, "Adds this times the novelty to the learned reward.", ge=0, part="reward_bonus"
    )
    bonus: Literal["exact", "hashed", "auto", "coin_flip", "rnd"] | Code = setting(
        "exact",
        "Novelty: counts of `exact` or `hashed` states, either by `auto`, or a network.",
        part="identity",
    )
    hash_bits: int = setting(32, "Bits of the SimHash; fewer is coarser.", ge=1, le=256)
    count_states: int = setting(
        1_000_000, "States counted apart; later ones share their counts.", ge=1
    )
    episodic: Literal["first_visit", "elliptical"] | Code | None = setting(
        None,
        "Novelty within an episode, added to the learned reward; `elliptical` is E3B's.",
        part="episodic",
    )
    episodic_weight: float = setting(0.04, "Its weight in that reward.", ge=0, part="episodic")
    episodic_factor: Literal["one", "novelty", "difference"] = setting(
        "one",
        "It is multiplied by 1, by the novelty of `explore.bonus`, or by NovelD's rise in that.",
        part="episodic",
    )

    @property
    def uses_novelty(self) -> bool:
        return bool(self.count_bonus or self.reward_bonus or self.episodic_factor != "one")

    @property
    def c_varies(self) -> bool:
        return self.c_end is not None or self.target_rate is not None

    def check(self) -> None:
        if self.bonus != "exact" and not self.uses_novelty:
            raise SettingError(
                "bonus", "needs an explore.count_bonus, reward_bonus or episodic_factor"
            )
        if self.episodic_factor != "one" and not self.episodic:
            raise SettingError("episodic_factor", "has no effect while explore.episodic is null")
        if self.c_decay_steps and self.c_end is None:
            raise SettingError("c_decay_steps", "has no effect while explore.c_end is null")
        if self.candidates == 1 and (self.c_varies or self.rule != "ucb"):
            raise SettingError(
                "candidates", "is 1, which leaves explore.rule, c_end and target_rate no choice"
            )
        if self.target_rate is None:
            return
        if self.c_end is not None:
            raise SettingError("target_rate", "and explore.c_end would both set c. Make one null.")
        if not MIN_ADAPTED_C <= self.c <= MAX_ADAPTED_C:
            bounds = f"{MIN_ADAPTED_C} to {MAX_ADAPTED_C:,}"
            raise SettingError("target_rate", f"needs an explore.c of {bounds} to start from")
        if self.target_rate <= self.epsilon_end / 2:  # Half the random actions or more count.
            raise SettingError("target_rate", "is already reached by explore.epsilon_end alone")


class ReplayConfig(Section):
    capacity: int = setting(1_000_000, "Transitions kept.", ge=1)
    alpha: float = share(0.6, "Priority exponent; 0 is uniform.", chosen_for="replay.bonus_weight")
    beta_start: float = share(
        0.4, "Importance exponent at step 0.", chosen_for="replay.bonus_weight"
    )
    beta_end: float = share(
        1.0, "Importance exponent at `replay.beta_steps`.", chosen_for="replay.bonus_weight"
    )
    beta_steps: int | None = setting(
        None, "Steps over which β moves; null is `train.total_steps` at the start.", ge=0
    )
    bonus_weight: float = setting(
        0.0, "Adds this times b² to the TD error in a priority.", ge=0, part="sigma"
    )
    error_weight: float = setting(
        0.0, "Where σ fades, adds this times |δ|·b to a priority.", ge=0, part="sigma"
    )


class OptimConfig(Section):
    optimizer: Literal["adam"] | ClassSpec = setting(
        "adam", "Or any torch optimizer, as `torch.optim:RMSprop` or `{class_path, init_args}`."
    )
    lr: float = setting(6.25e-5, "The learning rate at step 0.", gt=0)
    lr_end: float | None = setting(
        None, "The learning rate at `optim.lr_decay_steps`; null keeps `optim.lr`.", ge=0
    )
    lr_decay_steps: int | None = setting(
        None, "Steps of linear decay; null follows `train.total_steps`.", ge=1
    )
    eps: float = setting(1.5e-4, "The ε of `adam`.", gt=0)
    max_grad_norm: float | None = setting(10.0, "Gradient norm limit; null for none.", gt=0)

    def check(self) -> None:
        if self.lr_decay_steps and self.lr_end is None:
            raise SettingError("lr_decay_steps", "has no effect while optim.lr_end is null")
        if isinstance(self.optimizer, dict) and "lr" in self.optimizer["init_args"]:
            raise SettingError("optimizer", "cannot hold the learning rate. Set optim.lr.")


class TrainConfig(Section):
    total_steps: int = setting(
        50_000_000, "Agent steps, the prefill included.", ge=1, resume_may_change=True
    )
    prefill_steps: int = setting(50_000, "Steps before the first update.", ge=0)
    update_every_steps: float = setting(
        4.0, "Steps per update; 0.5 is two updates per step.", ge=0.001
    )
    batch_size: int = setting(32, "Transitions per update.", ge=1, le=65_536)
    shift_pixels: int = setting(
        0, "Each replayed image is shifted at random by up to so many pixels.", ge=0, le=1024
    )
    target_sync_every_steps: int = setting(30_000, "Steps between target syncs.", ge=1)
    target_tau: float = setting(
        1.0, "The share of the online weights that each sync takes.", gt=0, le=1
    )

    @property
    def updates(self) -> int:
        """About how many a whole run makes."""
        return int((self.total_steps - self.prefill_steps) / self.update_every_steps)


class EvalConfig(Section):
    every_steps: int = setting(250_000, "Steps between evaluations; 0 is never.", ge=0)
    steps: int = setting(125_000, "Count the whole episodes that fit these steps.", ge=1)
    episodes: int | None = setting(None, "Episodes to play, in place of `eval.steps`.", ge=1)
    max_episode_steps: int | None = setting(
        None, "Time limit; null is training's, or 27,000 if that has none.", ge=1
    )
    env_count: int | None = setting(
        None,
        "Episodes played at once; null is one per rank, or on Atari up to 8, and 16 on CUDA.",
        ge=1,
        le=MAX_ENVIRONMENTS,
        affects_results=False,
    )
    env_kwargs: dict[str, Any] = setting(
        {}, "Laid over `env.kwargs` in evaluation, to test on other levels than training's."
    )
    average_steps: int = setting(
        0, "Play with the weights' running mean over about so many steps; 0 is off.", ge=0
    )
    epsilon: float = share(0.01, "ε in evaluation.", algorithm="dqn")
    c: float = setting(0.0, "Weight of σ in evaluation.", ge=0, part="acting", algorithm="dqn")

    def check(self) -> None:
        if "max_episode_steps" in self.env_kwargs:
            raise SettingError(
                "env_kwargs", "cannot hold the time limit. Set eval.max_episode_steps."
            )


class CheckpointConfig(Section):
    every_steps: int = operating(
        250_000, "Steps between checkpoints; 0 saves only at a signal and the end.", ge=0
    )
    save_replay: bool = operating(True, "Store the replay, which an exact resume needs.")


class LogConfig(Section):
    every_steps: int = operating(10_000, "Steps between lines of `metrics.jsonl`.", ge=1)
    info_keys: tuple[str, ...] = operating((), "Entries of an episode's last `info` to log.")
    coverage: bool = operating(
        False, "Log `explore/distinct_states`. It counts from a run's start."
    )
    coverage_cells: int = operating(
        100, "Cells of that count along a value's range.", ge=1, le=10**6
    )

    def check(self) -> None:
        ours = "episode(s|_return|_steps)|(recent_)?success_rate|return_(mean|std|best)"
        for key in self.info_keys:
            if re.fullmatch(f"{ours}|human_normalized", key):
                raise SettingError("info_keys", f"cannot hold {key}, a metric of vdqn's own")


class WandbConfig(Section):
    mode: Literal["auto", "online", "offline", "disabled"] = operating(
        "auto",
        "`auto` follows WANDB_MODE, else is online where W&B has a login and offline otherwise.",
    )
    project: str | None = operating(None, "W&B project; null is WANDB_PROJECT, else `vdqn`.")
    entity: str | None = operating(None, "W&B user or team.")
    group: str | None = operating(None, "W&B group.")
    tags: tuple[str, ...] = operating((), "W&B tags.")
    log_video: bool = operating(False, "Log a video of an episode after each evaluation.")
    log_model: bool = operating(False, "Log `best.ckpt` as an artifact when the run finishes.")

    def check(self) -> None:
        """W&B's own rules, which it would apply only once the run has begun."""
        if self.project is not None and not re.fullmatch(r"[^/\\#?%:]{1,128}", self.project):
            raise SettingError("project", "must be 1 to 128 characters, with none of / \\ # ? % :")
        if not all(1 <= len(tag) <= 64 for tag in self.tags):
            raise SettingError("tags", "must each be 1 to 64 characters")


class TrainerConfig(Section):
    accelerator: Literal["auto", "cpu", "gpu", "cuda", "mps"] = operating(
        "auto", "`auto` is `cuda` where there is a CUDA device, else `cpu`."
    )
    devices: int = setting(
        1, "Devices per node; on CPU, processes.", ge=1, le=256, affects_results=False
    )
    num_nodes: int = setting(1, "Machines.", ge=1, le=1024, affects_results=False)
    precision: Literal["auto", "32", "bf16"] = setting(
        "auto", "`auto` is `bf16` for a convolutional torso on hardware with native bf16."
    )
    threads: int | None = setting(
        None,
        "CPU threads per rank; null is 1 for an MLP, else the rank's share of the cores, up to 8.",
        ge=1,
        le=1024,
        affects_results=False,
    )
    cuda_graphs: bool | None = setting(
        None,
        "On one CUDA device, update and act through CUDA graphs; null is where they can.",
        affects_results=False,
    )
    compile: bool | None = setting(
        None,
        "On a CPU, compile the update to C++; null is where that pays.",
        affects_results=False,
    )
    loggers: tuple[ClassSpec, ...] = operating(
        (), "Lightning loggers, such as TensorBoard's or MLflow's, named as callbacks are."
    )
    # This stays the last key: a stored config.yaml that lacks it is known to be cut short.
    callbacks: tuple[ClassSpec, ...] = setting(
        (), "Lightning callbacks, each `module:Class` or `{class_path: ..., init_args: {...}}`."
    )

    @property
    def world_size(self) -> int:
        return self.devices * self.num_nodes


class Config(Section):
    """A run's settings. Every count is global: the sum over all environments and ranks."""

    seed: int = setting(0, "Seeds everything that is random.", ge=0)
    algorithm: Literal["dqn", "sac"] = setting(
        "dqn", "`dqn` is for discrete actions, and `sac` for a Box."
    )
    run: RunConfig = field(default_factory=RunConfig)
    env: EnvConfig = field(default_factory=EnvConfig)
    network: NetworkConfig = field(default_factory=NetworkConfig)
    loss: LossConfig = field(default_factory=LossConfig)
    explore: ExploreConfig = field(default_factory=ExploreConfig)
    replay: ReplayConfig = field(default_factory=ReplayConfig)
    optim: OptimConfig = field(default_factory=OptimConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    eval: EvalConfig = field(default_factory=EvalConfig)
    checkpoint: CheckpointConfig = field(default_factory=CheckpointConfig)
    log: LogConfig = field(default_factory=LogConfig)
    wandb: WandbConfig = field(default_factory=WandbConfig)
    trainer: TrainerConfig = field(default_factory=TrainerConfig)

    @property
    def label(self) -> str:
        """The method's name in reports."""
        labels = ALGORITHMS[self.algorithm].labels
        if self.loss.sigma == "none" and (episodic := self.explore.episodic):  # not the baseline
            labels = {"none": code_name(episodic) or _EPISODIC_LABELS[str(episodic)]}
        return self.run.label or code_name(self.loss.sigma) or labels[str(self.loss.sigma)]

    @property
    def method(self) -> str:
        """The name that the runs at all points of a method's grid share."""
        return self.run.method or self.label

    @property
    def has_actor(self) -> bool:
        """Whether it acts by drawing from a learned distribution, which explores by itself."""
        return self.algorithm == "sac"

    @property
    def is_atari100k(self) -> bool:
        """Whether it follows that benchmark, which has reference scores of its own."""
        protocol = self.train.total_steps, self.env.sticky_prob, self.eval.epsilon
        return bool(atari_name(self.env.id)) and protocol == (100_000, 0, 0.001)

    def human_normalized(self, game: str | None, score: float) -> float | None:
        """In percent, for an `EnvSpec.game`. None where there are no reference scores."""
        table = reference_scores("noop" if self.is_atari100k else "paper")
        reference = table.get(game_key(game or ""))
        return reference.normalize(score) if reference else None

    @property
    def epsilon_decay_steps(self) -> int:
        """`explore.epsilon_decay_steps`, or what null stands for."""
        steps = self.explore.epsilon_decay_steps
        return min(self.train.total_steps // 5, 250_000) if steps is None else steps

    @property
    def schedule_lengths(self) -> dict[str, int | None]:
        """The keys of the schedules in use whose length, if null, is `train.total_steps`."""
        lengths = {"replay.beta_steps": self.replay.beta_steps}
        if self.optim.lr_end is not None:
            lengths["optim.lr_decay_steps"] = self.optim.lr_decay_steps
        if self.explore.c_end is not None:
            lengths["explore.c_decay_steps"] = self.explore.c_decay_steps
        return lengths

    def check(self) -> None:
        values = self.to_flat()
        refuse_contradictions(values, keys(Config))
        self.check_shares(self.trainer.world_size)
        # Arguments have no bound of their own, and a resume must be able to read them back.
        arguments = repr([values[name] for name in ("env.kwargs", "eval.env_kwargs", *_CODE_KEYS)])
        if arguments not in _READABLE:
            yaml_io.parse(self.to_yaml().encode(), "This run's config.yaml")
            _READABLE.add(arguments)

    def check_prefill(self) -> None:
        """Refuse n-step returns that leave no time to learn."""
        count, train = self.env.count or self.trainer.world_size, self.train
        waited = count * (self.loss.n_step - 1)
        last_step = math.ceil(train.total_steps / count) * count
        if waited > train.prefill_steps and waited + train.update_every_steps > last_step:
            raise InputError(
                f"env.count × (loss.n_step − 1) makes the prefill {waited:,} steps long, so "
                f"train.total_steps ({train.total_steps:,}) leaves no update. Change one of them."
            )

    def check_shares(self, ranks: int) -> None:
        """Refuse what `ranks` processes cannot share equally."""
        for key, value in (
            ("env.count", self.env.count),
            ("eval.env_count", self.eval.env_count),
            ("train.batch_size", self.train.batch_size),
            ("replay.capacity", self.replay.capacity),
        ):
            if value is not None and value % ranks:
                raise SettingError(
                    key,
                    f"({value:,}) cannot be shared equally by {ranks} ranks (trainer.devices × "
                    f"trainer.num_nodes). Make it a multiple of {ranks}.",
                )


class UncheckedConfig(Config):
    """Settings whose sections may contradict each other."""

    def check(self) -> None:
        pass


_CODE_KEYS = [name for name, key in keys(Config).items() if ClassSpec in key.kinds]


def named_code(config: Config) -> dict[str, list[str]]:
    """The keys that would import users' code, and each `module:name` that they hold."""
    found: dict[str, list[str]] = {}
    for key in ("env.id", *_CODE_KEYS):
        value = operator.attrgetter(key)(config)
        for item in value if isinstance(value, tuple) else [value]:
            if name := code_name(item):
                found.setdefault(key, []).append(name)
    return found
