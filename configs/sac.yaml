# Method overlay: plain SAC. It has no σ, and acts on one draw from the actor.
algorithm: sac
loss:
  sigma: none
explore:
  candidates: 1
  c: 0.0
