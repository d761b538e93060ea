# V-DQN on CartPole, with ε = 0 after a random prefill.
env:
  id: CartPole-v1
  count: 8
network:
  mlp_units: [64]
  hidden_units: 64
loss:
  kind: huber
  gamma: 0.99
explore:
  c: 0.1
replay:
  capacity: 100_000
optim:
  lr: 2.0e-3
train:
  total_steps: 100_000
  prefill_steps: 4_000
  update_every_steps: 8
  batch_size: 64
  target_sync_every_steps: 256
eval:
  every_steps: 4_000
  episodes: 10
  env_count: 10
  epsilon: 0.0
checkpoint:
  every_steps: 20_000
log:
  every_steps: 1_000
