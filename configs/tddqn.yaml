# Method overlay: TD-DQN. σ learns the absolute TD error, and keeps the task's c and rule.
loss:
  sigma: td
