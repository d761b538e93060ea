# For `vdqn tabular`: section 5.1 of the paper.
# docs/reference/keys.md explains each key.
arms: [epsilon_greedy, warmup, large_sigma, combined]
runs_per_arm: 9

env:
  bins: [12, 8, 16, 12]
  max_episode_steps: 500
  bounds: [2.4, 3.0, 0.21, 2.0]  # from the author's code; the paper is silent
  time_limit: terminal           # likewise

train:
  gamma: 1.0
  episodes: 30000  # from the author's code
  alpha: 0.1       # likewise

explore:
  epsilon_decay_episodes: 5000
  epsilon_end: 0.01
  sigma_start: 5000
  c_warmup: 0.5
  c_large_sigma: 1.5
  c_combined: 0.5

eval:
  every_episodes: 200
  episodes: 10
  epsilons: [0.0, 0.05]
