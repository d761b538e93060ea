# V-DQN with counts and look-ahead, on Deep Sea.
# See docs/how-to/exploration.md.
env:
  id: vdqn/DeepSea-v0  # of size 20, unless env.kwargs.size says otherwise
  count: 8
network:
  mlp_units: [64]
  hidden_units: 64
loss:
  kind: huber
  gamma: 0.95  # nearer 1, overestimated Q drowns σ where states can be revisited
  sigma_discount: 1.0
explore:
  c: 2.0
  count_bonus: 1.0
  bonus: hashed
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
train:
  total_steps: 200_000  # 10,000 episodes of size 20
  prefill_steps: 320
  update_every_steps: 8
  batch_size: 64
  target_sync_every_steps: 64
eval:
  every_steps: 4_000
  episodes: 10
  env_count: 10
  epsilon: 0.0
checkpoint:
  every_steps: 40_000
log:
  every_steps: 1_000
