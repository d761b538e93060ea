# Atari-100k (Kaiser et al., 2020): V-DQN on the learner of DrQ(ε) (Agarwal et al., 2021).
# With ddqn laid over it, it is DrQ(ε) itself.
env:
  id: Boxing
  atari:
    fire_on_reset: false
loss:
  sigma: variance
  kind: huber
  n_step: 10
explore:
  c: 0.1
  epsilon_decay_steps: 5_000  # for the methods that use ε
replay:
  capacity: 100_000
  alpha: 0.0
optim:
  lr: 1.0e-4
  eps: 1.5e-4
  max_grad_norm: null
train:
  total_steps: 100_000
  prefill_steps: 1_600
  update_every_steps: 1
  batch_size: 32
  shift_pixels: 4
  target_sync_every_steps: 1
eval:
  every_steps: 100_000
  episodes: 100
  epsilon: 0.001
checkpoint:
  every_steps: 25_000
log:
  every_steps: 5_000
