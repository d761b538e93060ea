# Does vdqn_atari_fast win Pong, and does σ help it? The aim is a last evaluation of 18.
# For the verdict, a run's score is `area`. The preset was chosen on seeds 1 to 4 and 500.
games: [Pong]
methods:
  V-DQN: vdqn_atari_fast
  DDQN: [vdqn_atari_fast, ddqn]
  Control: [vdqn_atari_fast, control]
seeds: [510, 511, 512, 513, 514]
run.root: runs/studies/pong
wandb.mode: disabled
