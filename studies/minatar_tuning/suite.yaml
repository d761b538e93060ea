# Which form of σ does best on MinAtar? σ and DDQN get six trials each, on seed 100.
# A run's score is `final`, as a share of reference.csv, and a trial's is the mean of its runs.
# The best two trials of each side run again, with `--seeds 101 --methods A,B,C,D`. The better one
# over both seeds joins studies/minatar, where the interquartile mean on that scale is the test.
games:
  - {name: Asterix, env.id: MinAtar/Asterix-v0}
  - {name: Breakout, env.id: MinAtar/Breakout-v0}
  - {name: Freeway, env.id: MinAtar/Freeway-v0, eval.episodes: 3, eval.env_count: 3}
  - {name: Seaquest, env.id: MinAtar/Seaquest-v0}
  - {name: SpaceInvaders, env.id: MinAtar/SpaceInvaders-v0}
methods:
  Target rate: {presets: minatar, explore.target_rate: 0.2}
  Thompson: {presets: minatar, explore.rule: thompson, explore.c: 0.2}
  Larger c: {presets: minatar, explore.c: 0.5}
  Decaying c: {presets: minatar, explore.c: 2.0, explore.c_end: 0.0}
  Look-ahead: {presets: minatar, explore.c: 0.5, loss.sigma_discount: 0.9}
  Counts:
    presets: minatar
    explore: {c: 0.5, count_bonus: 0.5, bonus: hashed, hash_bits: 16}
    loss.sigma_discount: 0.9
  DDQN: [minatar, ddqn]  # ε falls to 0.01 over 100K steps
  DDQN short decay: {presets: [minatar, ddqn], explore.epsilon_decay_steps: 20_000}
  DDQN long decay: {presets: [minatar, ddqn], explore.epsilon_decay_steps: 250_000}
  DDQN high epsilon: {presets: [minatar, ddqn], explore.epsilon_end: 0.1}
  DDQN low rate: {presets: [minatar, ddqn], optim.lr: 1.0e-3}
  DDQN high rate: {presets: [minatar, ddqn], optim.lr: 4.0e-3}
seeds: [100]
run.root: runs/studies/minatar_tuning
wandb.mode: disabled
