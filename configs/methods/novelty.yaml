# `standard_error` without the TD error, to show what the variance adds.
keeps: [explore.bonus, explore.candidates]
run:
  label: null  # It follows loss.sigma.
loss:
  sigma: novelty
  sigma_discount: 1.0
explore:
  c: 2.0
  count_bonus: 1.0
  bonus: auto  # unless the task has chosen how to measure novelty
replay:
  alpha: 1.0
  beta_start: 0.0
  beta_end: 0.0
  bonus_weight: 1.0
tune:
  explore.c: [2.0, 0.7, 6.0]
  explore.count_bonus: [1.0, 0.3]
