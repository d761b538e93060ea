# V-DQN for a good score on Atari in minutes, on a CPU too.
# These are not the paper's settings.
env:
  id: Breakout
  count: 16
network:
  torso: light
  hidden_units: 128
  layer_norm: true
loss:
  sigma: variance
  kind: huber
  n_step: 8
  advantage_learning: 0.5
explore:
  c: 0.1
replay:
  capacity: 100_000
optim:
  lr: 8.0e-4
  lr_end: 0.0
  eps: 2.0e-5
train:
  total_steps: 400_000  # 1.6M frames
  prefill_steps: 8_000
  update_every_steps: 8
  batch_size: 32
  target_sync_every_steps: 1_000
eval:
  every_steps: 100_000
  episodes: 10
  env_count: 10
  average_steps: 16_000
checkpoint:
  every_steps: 100_000
log:
  every_steps: 5_000
