seed: 0
run:
  root: runs
  name: cue_envs-cockpit-v0-v-dqn-seed0-3acada55ed
  label: null
  game: null
  if_exists: resume
env:
  id: cue_envs:Cockpit-v0
  kwargs: {}
  count: 1
  max_episode_steps: null
  reward_clip: auto
  wrappers: []
  action_mask: false
  channels: auto
  atari:
    frame_skip: 4
    frame_stack: 4
    noop_max: 30
    sticky_prob: 0.0
    terminal_on_life_loss: true
    fire_on_reset: true
    workers: null
network:
  torso: auto
  mlp_units:
  - 4
  hidden_units: 2
  dueling: false
  normalize_inputs: false
  noisy: false
  quantiles: 0
  heads: 1
  mask_prob: 0.5
  prior_scale: 0.0
loss:
  sigma: variance
  sigma_weight: 1.0
  kind: squared
  double: true
  gamma: 0.99
  n_step: 1
  sigma_discount: 0.0
explore:
  c: 0.1
  epsilon_start: 0.0
  epsilon_end: 0.0
  epsilon_decay_steps: 250000
  prefill: random
  count_bonus: 0.0
  bonus: exact
  hash_bits: 32
  count_states: 1000000
replay:
  capacity: 32
  alpha: 0.6
  beta_start: 0.4
  beta_end: 1.0
  beta_steps: 30
  bonus_weight: 0.0
optim:
  lr: 0.01
  eps: 0.00015
  max_grad_norm: 10.0
train:
  total_steps: 30
  prefill_steps: 10
  update_every_steps: 2.0
  batch_size: 4
  target_sync_every_steps: 10
eval:
  every_steps: 1000
  steps: 125000
  episodes: 4
  max_episode_steps: null
  env_count: 1
  epsilon: 0.01
  c: 0.0
checkpoint:
  every_steps: 250000
  save_replay: true
log:
  every_steps: 10
wandb:
  mode: auto
  project: null
  entity: null
  group: null
  tags: []
  log_video: false
  log_model: false
trainer:
  accelerator: cpu
  devices: 1
  num_nodes: 1
  precision: '32'
  threads: 1
  cuda_graphs: false
  callbacks: []
