# Method overlay: TD-DQN. σ learns the absolute TD error, and keeps the task's c and rule.
run:
  label: null  # so that it follows loss.sigma
loss:
  sigma: td
