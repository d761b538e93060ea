# V-DQN on CartPole, with settings that hold the highest score to the end.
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
  gamma: 0.995  # the cart takes hundreds of steps to drift off the track
  n_step: 10
explore:
  c: 0.5
replay:
  capacity: 192_000
  alpha: 0.0
optim:
  lr: 2.0e-3
  lr_end: 0.0
train:
  total_steps: 192_000
  prefill_steps: 4_000
  update_every_steps: 16
  batch_size: 128
  target_sync_every_steps: 1_024
eval:
  every_steps: 24_000
  episodes: 10
  env_count: 10
  epsilon: 0.0
checkpoint:
  every_steps: 48_000
log:
  every_steps: 2_000
