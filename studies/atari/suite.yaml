# How far does vdqn_atari_fast get in 2M frames, with sticky actions? A run's score is `last`.
# Settings were tried on Breakout with seed 1. shifts.csv has the trials of train.shift_pixels: 2.
# Its runs of Pong have no sticky actions, and one of them was stopped early.
games: [Breakout, Boxing]
methods:
  V-DQN: [vdqn_atari_fast, sticky]
seeds: [500, 501]
train.total_steps: 500_000
eval: {every_steps: 250_000, episodes: 30}
run.root: runs/studies/atari
wandb.mode: disabled
