# Method overlay: the control. σ is learned but has no weight, and nothing explores in its place.
run:
  label: Control
explore:
  c: 0.0
  c_end: null
  c_decay_steps: null
  target_rate: null
  rule: ucb
