# DDQN: the ε-greedy baseline, which has no σ.
keeps: [epsilon]  # A task with σ passes on only how fast ε falls, and only if it uses none.
algorithm: dqn
run:
  label: null  # It follows loss.sigma.
loss:
  sigma: none
explore:
  c: 0.0
  epsilon_start: 1.0
  epsilon_end: 0.01
  epsilon_decay_steps: null  # a fifth of the run, and at most 250,000 steps
tune:
  explore.epsilon_end: [0.01, 0.2, 0.05, 0.5]
  explore.epsilon_decay_steps: [null, 20K, 250K]
