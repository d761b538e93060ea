# Does vdqn_atari_fast win Pong, and does σ help it? The aim is a last evaluation of 18.
# For the verdict, a run's score is `area`. The preset was chosen on seeds 1 and 2.
games: [Pong]
methods:
  V-DQN: vdqn_atari_fast
  DDQN: [vdqn_atari_fast, ddqn]
  Control: [vdqn_atari_fast, control]
seeds: [500, 501, 502, 503, 504]
run.root: runs/studies/pong
wandb.mode: disabled
