# V-DQN on MiniGrid's Empty-8x8, unless env.id names another task.
# It needs the extra `minigrid`.
# Most actions change nothing there, so Eq. 10 can repeat one without end. Draws by σ cannot.
env:
  id: MiniGrid-Empty-8x8-v0
  count: 16
  channels: last
  wrappers: [minigrid.wrappers:OneHotPartialObsWrapper, minigrid.wrappers:ImgObsWrapper]
network:
  torso: mlp
  mlp_units: [64]
  hidden_units: 64
  layer_norm: true
loss:
  kind: huber
  gamma: 0.9
  n_step: 3
explore:
  rule: thompson
  target_rate: 0.1
replay:
  capacity: 24_000  # Old n-step returns undervalue the right actions, and the policy then loops.
optim:
  lr: 1.0e-3
  lr_end: 0.0
  eps: 1.0e-5
train:
  total_steps: 120_000
  prefill_steps: 16_000
  update_every_steps: 8
  batch_size: 64
  target_sync_every_steps: 256
eval:
  every_steps: 12_000
  episodes: 10
  env_count: 10
  epsilon: 0.0
checkpoint:
  every_steps: 60_000
log:
  every_steps: 2_000
