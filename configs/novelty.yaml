# Method overlay: standard_error without the TD error, which shows what the variance adds.
loss:
  sigma: novelty
  sigma_discount: 1.0
explore:
  c: 2.0
  count_bonus: 1.0
replay:
  alpha: 1.0
  beta_start: 0.0
  beta_end: 0.0
  bonus_weight: 1.0
tune:
  explore.c: [2.0, 0.7, 6.0]
  explore.count_bonus: [1.0, 0.3]
