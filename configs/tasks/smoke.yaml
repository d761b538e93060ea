# A few seconds of V-DQN on a tiny pixel game.
env:
  id: vdqn/Catch-v0
network:
  hidden_units: 32
loss:
  gamma: 0.9
replay:
  capacity: 2_000
optim:
  lr: 1.0e-3
train:
  total_steps: 1_000
  prefill_steps: 200
  update_every_steps: 4
  batch_size: 16
  target_sync_every_steps: 100
eval:
  every_steps: 250
  steps: 100
checkpoint:
  every_steps: 500
log:
  every_steps: 100
trainer:
  threads: 1
