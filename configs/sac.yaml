# Method overlay: plain SAC. It has no σ, and acts on one draw from the actor.
algorithm: sac
run:
  label: null  # so that it follows loss.sigma
loss:
  sigma: none
  sigma_discount: 0.0
explore:
  candidates: 1
  c: 0.0
  c_end: null
  c_decay_steps: null
  target_rate: null
  rule: ucb
  count_bonus: 0.0
  bonus: exact
replay:
  bonus_weight: 0.0
