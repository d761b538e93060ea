# V-DQN+: V-DQN with hashed counts and look-ahead.
# This form of σ did best in our trials on MinAtar; docs/results.md says how much it gains.
keeps: [epsilon, eval.c, replay.bonus_weight]
algorithm: dqn
run:
  label: V-DQN+
loss:
  sigma: variance
  sigma_discount: 0.9
explore:
  c: 0.5
  count_bonus: 0.5
  bonus: hashed
  hash_bits: 16
tune:
  explore.c: [0.5, 1.5, 0.15]
  explore.count_bonus: [0.5, 0.15, 1.5]
