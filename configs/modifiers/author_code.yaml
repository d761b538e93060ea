# Where the first author's code departs from the paper.
# See docs/reference/method.md.
loss:
  kind: huber
explore:
  epsilon_decay_steps: 1_000_000
replay:
  alpha: 0.0
train:
  update_every_steps: 1
