# Does our DrQ(ε) fall within the published range? A run's score is `last`.
games: [Assault, Boxing]
methods:
  DrQ(ε): [atari100k, ddqn]
seeds: [500]
# The target is synced at every step, so double Q would choose the same actions, in one more pass.
loss.double: false
run.root: runs/studies/atari100k
wandb.mode: disabled
