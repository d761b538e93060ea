# Method overlay: V-DQN. σ learns the variance of the return, and keeps the task's c and rule.
loss:
  sigma: variance
tune:
  explore.c: [0.1, 0.3, 1.0, 0.03, 3.0, 0.01]
  explore.rule: [ucb, thompson]
