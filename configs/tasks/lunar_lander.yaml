# V-DQN on LunarLander. It needs the extra `box2d`.
env:
  id: LunarLander-v3
  count: 16
network:
  mlp_units: [128]
  hidden_units: 64
  layer_norm: true
loss:
  kind: huber
  n_step: 5
  gamma: 0.995
replay:
  capacity: 300_000
optim:
  lr: 2.0e-3
  lr_end: 0.0
train:
  total_steps: 300_000
  prefill_steps: 4_000
  update_every_steps: 16
  batch_size: 128
  target_sync_every_steps: 512
eval:
  every_steps: 30_000
  episodes: 10
  env_count: 10
  epsilon: 0.0
checkpoint:
  every_steps: 50_000
log:
  every_steps: 4_000
