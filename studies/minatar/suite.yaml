# Does σ help on MinAtar? Each run has the preset `minatar`, with its 500K steps.
# A run's score is `final`.
games:
  - {name: Asterix, env.id: MinAtar/Asterix-v0}
  - {name: Breakout, env.id: MinAtar/Breakout-v0}
  # Its episodes are long, and its scores hardly vary.
  - {name: Freeway, env.id: MinAtar/Freeway-v0, eval.episodes: 3, eval.env_count: 3}
  - {name: Seaquest, env.id: MinAtar/Seaquest-v0}
  - {name: SpaceInvaders, env.id: MinAtar/SpaceInvaders-v0}
methods:
  V-DQN: minatar
  TD-DQN: [minatar, tddqn]
  DDQN: [minatar, ddqn]
  Control: [minatar, control]
  # The best trials of studies/minatar_tuning
  V-DQN+: [minatar, vdqn_plus]
  Tuned DDQN: {presets: [minatar, ddqn], optim.lr: 4.0e-3}
seeds: [0, 1, 2, 3, 4]
run.root: runs/studies/minatar
wandb.mode: disabled
