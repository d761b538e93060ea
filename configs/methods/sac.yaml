# Plain SAC, which has no σ and acts on one draw from the actor.
keeps: []
algorithm: sac
run:
  label: null  # It follows loss.sigma.
loss:
  sigma: none
explore:
  candidates: 1
  c: 0.0
tune:
  loss.temperature: [1.0, 0.1, 0.01]
  loss.target_entropy: [null, 0.0]
