# V-DQN at the paper's settings: σ learns the TD error's deviation.
env:
  id: Pong
  atari:
    frame_skip: 4
    frame_stack: 4
    noop_max: 30
    terminal_on_life_loss: true
    fire_on_reset: true
network:
  hidden_units: 512
  dueling: true
loss:
  sigma: variance
  kind: squared
  double: true
  gamma: 0.99
explore:
  c: 0.1
  epsilon_start: 0.0
  epsilon_end: 0.0
  epsilon_decay_steps: 250_000
  prefill: random
replay:
  capacity: 1_000_000
  alpha: 0.6
  beta_start: 0.4
  beta_end: 1.0
optim:
  lr: 6.25e-5
  eps: 1.5e-4
  max_grad_norm: 10.0
train:
  total_steps: 50_000_000  # 200M frames
  prefill_steps: 50_000
  update_every_steps: 4
  batch_size: 32
  target_sync_every_steps: 30_000
eval:
  every_steps: 250_000
  steps: 125_000
  epsilon: 0.01
  c: 0.0
