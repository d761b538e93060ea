# V-DQN on MinAtar's Breakout, unless env.id names another game.
# It needs the extra `minatar`.
env:
  id: MinAtar/Breakout-v0
  count: 32
  channels: last
network:
  torso: small_conv
  hidden_units: 64
  layer_norm: true
loss:
  kind: huber
  sigma_weight: 0.3
  n_step: 2
replay:
  capacity: 100_000
optim:
  lr: 2.0e-3
  lr_end: 0.0
train:
  total_steps: 500_000
  prefill_steps: 10_000
  update_every_steps: 32
  batch_size: 64
  target_sync_every_steps: 2_000
eval:
  every_steps: 50_000
  episodes: 30  # scores vary much from one episode to the next
  env_count: 30
  epsilon: 0.0
checkpoint:
  every_steps: 250_000
log:
  every_steps: 10_000
