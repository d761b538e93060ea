# V-SAC with counts and look-ahead, on MountainCarContinuous.
# Pushing costs reward, so plain SAC learns to stand still before it has found the goal.
algorithm: sac
env:
  id: MountainCarContinuous-v0
  count: 4  # few, so that the frames which scale the hash come from long episodes
network:
  mlp_units: [64]
  hidden_units: 64
  normalize_inputs: true
loss:
  kind: huber
  n_step: 5
  sigma_discount: 0.96
  temperature: 0.1
  # Lower, the candidates lack hard pushes. Higher, entropy pays for never reaching the goal.
  target_entropy: 0.0
explore:
  c: 300.0
  c_end: 0.0
  c_decay_steps: 32_000
  candidates: 12
  count_bonus: 30.0
  bonus: hashed
  hash_bits: 16
replay:
  capacity: 40_000
optim:
  lr: 2.0e-3
  lr_end: 0.0
  eps: 1.0e-8
train:
  total_steps: 40_000
  prefill_steps: 1_000
  update_every_steps: 8
  batch_size: 64
  target_sync_every_steps: 16
  target_tau: 0.05
eval:
  every_steps: 4_000
  episodes: 5
  env_count: 5
checkpoint:
  every_steps: 20_000
log:
  every_steps: 1_000
