# V-DQN on CartPole in half the steps of `cartpole`, for sweeps.
env:
  id: CartPole-v1
  count: 16
  normalize_rewards: true
network:
  mlp_units: [64]
  hidden_units: 64
  normalize_inputs: true
  layer_norm: true
loss:
  kind: huber
  sigma_weight: 0.1
  gamma: 0.995
  n_step: 10
explore:
  c: 0.5
replay:
  capacity: 100_000
  alpha: 0.0
optim:
  lr: 2.0e-3
  lr_end: 0.0
train:
  total_steps: 100_000
  prefill_steps: 4_000
  update_every_steps: 16
  batch_size: 128
  target_sync_every_steps: 512
eval:
  every_steps: 4_000
  episodes: 10
  env_count: 10
  epsilon: 0.0
checkpoint:
  every_steps: 20_000
log:
  every_steps: 1_000
