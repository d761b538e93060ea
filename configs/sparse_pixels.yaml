# The start for a task with images whose rewards are hard to find: `sparse` with learned novelty.
env:
  id: vdqn/DeepSeaPixels-v0
  count: 8
  normalize_rewards: true
network:
  torso: mlp  # for images whose parts keep their places; auto gives convolutions
  mlp_units: [64]
  hidden_units: 64
  normalize_inputs: true
  standardize_images: true
  layer_norm: true
loss:
  sigma: standard_error
  kind: huber
  gamma: 0.97  # nearer 1, a noisy loop's error in Q outweighs the prize; lower, far goals fade
  sigma_discount: 1.0
explore:
  c: 2.0
  count_bonus: 1.0
  bonus: coin_flip
  prefill: policy
replay:
  capacity: 200_000
  alpha: 1.0
  beta_start: 0.0
  beta_end: 0.0
  bonus_weight: 1.0
optim:
  lr: 1.0e-3
  lr_end: 0.0
train:
  total_steps: 100_000
  prefill_steps: 320
  update_every_steps: 8
  batch_size: 64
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
