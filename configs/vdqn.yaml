# Method overlay: V-DQN. σ learns the variance of the return, and keeps the task's c and rule.
loss:
  sigma: variance
