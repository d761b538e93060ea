# Noisy layers, and no ε (Fortunato et al., 2018).
keeps: []
algorithm: dqn
run:
  label: Noisy
network:
  noisy: true
loss:
  sigma: none
explore:
  c: 0.0
tune:
  optim.lr: [2.0e-3, 6.0e-4, 2.0e-4]
  network.layer_norm: [true, false]
