# V-SAC on Pendulum, and the start for other continuous actions.
algorithm: sac
env:
  id: Pendulum-v1
  count: 16
  normalize_rewards: true
network:
  mlp_units: [64]
  hidden_units: 64
  normalize_inputs: true
loss:
  sigma_weight: 0.001  # the σ term grows with δ⁴, and would drown the Q term in the shared layer
  gamma: 0.95
  n_step: 3
  temperature: 0.2
explore:
  c: 1.0
replay:
  capacity: 20_000
  alpha: 0.0
optim:
  lr: 6.0e-3
  lr_end: 0.0
  eps: 1.0e-8
  max_grad_norm: null
train:
  total_steps: 20_000
  prefill_steps: 1_000
  update_every_steps: 8
  batch_size: 128
  target_sync_every_steps: 16
  target_tau: 0.1
eval:
  every_steps: 2_000
  episodes: 20
  env_count: 20
checkpoint:
  every_steps: 10_000
log:
  every_steps: 400
