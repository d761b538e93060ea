# V-DQN for a good early score on Atari, at 2M frames.
# These are not the paper's settings.
env:
  id: Breakout
  count: 16
network:
  hidden_units: 256
loss:
  sigma: variance
  n_step: 5
explore:
  c: 0.1
replay:
  capacity: 250_000
optim:
  lr: 2.0e-4
  eps: 2.0e-5
train:
  total_steps: 500_000
  prefill_steps: 8_000
  update_every_steps: 8
  batch_size: 32
  target_sync_every_steps: 2_000
eval:
  every_steps: 25_000
  episodes: 10
  env_count: 10
checkpoint:
  every_steps: 50_000
log:
  every_steps: 5_000
