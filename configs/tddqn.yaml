# Method overlay: TD-DQN. σ learns the absolute TD error, and keeps the task's c and rule.
loss:
  sigma: td
tune:
  explore.c: [0.1, 0.3, 1.0, 0.03, 3.0, 0.01]
  explore.rule: [ucb, thompson]
