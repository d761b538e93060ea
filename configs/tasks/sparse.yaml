# SE-DQN, the start for a small task whose rewards are hard to find.
env:
  id: vdqn/DeepSea-v0  # of size 20, unless env.kwargs.size says otherwise
  count: 8
  normalize_rewards: true
network:
  mlp_units: [64]
  hidden_units: 64
  normalize_inputs: true
  layer_norm: true
loss:
  sigma: standard_error
  kind: huber
  gamma: 0.97  # nearer 1, the error in Q of a noisy loop outweighs the prize; lower, far goals fade
  sigma_discount: 1.0
explore:
  c: 2.0
  count_bonus: 1.0
  bonus: auto
  hash_bits: 64
  prefill: policy
replay:
  capacity: 200_000
  alpha: 1.0
  beta_start: 0.0
  beta_end: 0.0
  bonus_weight: 1.0
optim:
  lr: 2.0e-3
  lr_end: 0.0
train:
  total_steps: 100_000
  prefill_steps: 320
  update_every_steps: 8
  batch_size: 128
  target_sync_every_steps: 128
eval:
  every_steps: 5_000
  episodes: 20
  env_count: 20
  epsilon: 0.0
checkpoint:
  every_steps: 50_000
log:
  every_steps: 1_000
