# The control: σ is learned but has no weight.
# Nothing explores in its place.
keeps: [loss.sigma, sigma, epsilon, explore.bonus]
run:
  label: Control
explore:
  c: 0.0
