# Method overlay: the ε-greedy baseline. It has no σ, and none of the parts that work through σ.
loss:
  sigma: none
explore:
  c: 0.0
  epsilon_start: 1.0
  epsilon_end: 0.01
  epsilon_decay_steps: null  # a fifth of the run, and at most 250,000 steps
tune:
  explore.epsilon_end: [0.01, 0.05, 0.2]
  explore.epsilon_decay_steps: [null, 20K, 250K]
