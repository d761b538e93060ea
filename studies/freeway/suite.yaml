# Does the paper's σ help on Freeway, whose reward comes only after the whole road is crossed?
# A run's score is `area`. V-DQN is judged against the control and against DDQN.
games: [Freeway]
methods:
  V-DQN: [vdqn_atari_fast, sticky]
  Control: [vdqn_atari_fast, sticky, control]
  # ε falls from 1 to 0.01 over a fifth of the run.
  DDQN: {presets: [vdqn_atari_fast, sticky, ddqn], explore.epsilon_decay_steps: 12_000}
seeds: [10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
train.total_steps: 60_000
eval: {every_steps: 5_000, episodes: 2, env_count: 2}  # Its long episodes hardly differ.
run.root: runs/studies/freeway
wandb.mode: disabled
