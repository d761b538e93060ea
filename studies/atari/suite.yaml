# Does the paper's σ help early in Atari games? The runs have 0.5% of the paper's 50M steps.
# A run's score is `final`.
games: [Breakout, Freeway, Qbert]
methods:
  V-DQN: [vdqn_atari_fast, sticky]
  DDQN: [vdqn_atari_fast, sticky, ddqn]
  Control: [vdqn_atari_fast, sticky, control]
seeds: [0, 1, 2]
train.total_steps: 250_000
run.root: runs/studies/atari
wandb.mode: disabled
