# The weight of σ × what σ learns, on CartPole with three seeds: 24 trials.
name: cartpole_grid
method: grid
metric:
  name: eval/return_best
  goal: maximize
parameters:
  explore.c:
    values: [0.01, 0.1, 1.0, 10.0]
  loss.sigma:
    values: [variance, td]
  seed:
    values: [0, 1, 2]
program: vdqn
command:
  - ${env}
  - ${program}
  - fit
  - --config=vdqn_cartpole
  - --run.root=runs/cartpole_grid
  - --run.if_exists=resume  # a requeued trial goes on from its checkpoint
  - ${args}
