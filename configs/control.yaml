# Method overlay: the control. σ is learned but has no weight, and nothing explores in its place.
run:
  label: Control
explore:
  c: 0.0
