# Method overlay: the ε-greedy baseline. It has no σ, and none of the parts that work through σ.
run:
  label: null  # so that it follows loss.sigma
loss:
  sigma: none
  sigma_discount: 0.0
explore:
  c: 0.0
  c_end: null
  c_decay_steps: null
  target_rate: null
  rule: ucb
  epsilon_start: 1.0
  epsilon_end: 0.01
  epsilon_decay_steps: null  # a fifth of the run, and at most 250,000 steps
  count_bonus: 0.0
  bonus: exact
replay:
  bonus_weight: 0.0
