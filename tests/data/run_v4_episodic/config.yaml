seed: 0
algorithm: dqn
run:
  root: runs
  name: run_v4_episodic
  label: null
  method: null
  point: {}
  game: null
  if_exists: refuse
env:
  id: CartPole-v1
  kwargs: {}
  count: 2
  workers: null
  max_episode_steps: null
  reward_clip: auto
  normalize_rewards: true
  wrappers: []
  train_wrappers: []
  memory_steps: 2
  action_mask: false
  channels: auto
  atari:
    frame_skip: 4
    frame_stack: 4
    noop_max: 30
    sticky_prob: 0.0
    terminal_on_life_loss: true
    fire_on_reset: true
network:
  torso: mlp
  mlp_units:
  - 4
  hidden_units: 4
  dueling: true
  layer_norm: true
  normalize_inputs: false
  standardize_images: false
  noisy: false
  noise_scale: 0.5
  quantiles: 0
  heads: 1
  mask_prob: 0.5
  prior_scale: 0.0
  init_from: null
loss:
  sigma: 'none'
  target: null
  sigma_weight: 1.0
  kind: huber
  double: true
  gamma: 0.95
  n_step: 3
  cut_n_step: true
  advantage_learning: 0.5
  sigma_discount: 0.0
  temperature: 1.0
  target_entropy: null
explore:
  c: 0.0
  c_scales: []
  c_end: null
  c_decay_steps: null
  target_rate: null
  rule: ucb
  candidates: 8
  epsilon_start: 0.25
  epsilon_end: 0.1
  epsilon_decay_steps: 100
  epsilon_repeat: false
  prefill: random
  count_bonus: 0.0
  reward_bonus: 0.0
  bonus: exact
  hash_bits: 32
  count_states: 1000000
  episodic: first_visit
  episodic_weight: 0.04
  episodic_factor: one
replay:
  capacity: 64
  alpha: 0.0
  beta_start: 0.4
  beta_end: 1.0
  beta_steps: 100
  bonus_weight: 0.0
  error_weight: 0.0
optim:
  optimizer: adam
  lr: 0.01
  lr_end: 0.0
  lr_decay_steps: null
  eps: 1.0e-05
  max_grad_norm: 10.0
train:
  total_steps: 100
  prefill_steps: 20
  update_every_steps: 4.0
  batch_size: 8
  shift_pixels: 0
  target_sync_every_steps: 30
  target_tau: 1.0
eval:
  every_steps: 0
  steps: 125000
  episodes: 16
  max_episode_steps: null
  env_count: 16
  env_kwargs: {}
  average_steps: 0
  epsilon: 0.02
  c: 0.0
checkpoint:
  every_steps: 0
  save_replay: true
log:
  every_steps: 20
  info_keys: []
  coverage: false
  coverage_cells: 100
wandb:
  mode: disabled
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
  precision: auto
  threads: 1
  cuda_graphs: null
  compile: null
  loggers: []
  callbacks: []
