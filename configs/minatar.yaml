# V-DQN on MinAtar's Breakout, unless env.id names another game. It needs the extra `minatar`.
env:
  id: MinAtar/Breakout-v0
  count: 16
  channels: last
network:
  torso: small_conv
  hidden_units: 64
  layer_norm: true
loss:
  kind: huber
  n_step: 3
replay:
  capacity: 100_000
optim:
  lr: 1.0e-3
  lr_end: 0.0
train:
  total_steps: 500_000
  prefill_steps: 5_000
  update_every_steps: 16
  batch_size: 64
  target_sync_every_steps: 2_000
eval:
  every_steps: 25_000
  episodes: 10
  env_count: 10
  epsilon: 0.0
checkpoint:
  every_steps: 50_000
log:
  every_steps: 5_000
