# A Bayesian search for V-DQN on CartPole, which stops poor trials early.
name: cartpole_bayes
method: bayes
run_cap: 40
metric:
  name: eval/return_mean
  goal: maximize
early_terminate:
  type: hyperband
  min_iter: 10  # evaluations, of the 40 in a trial
  eta: 2
parameters:
  explore.c:
    distribution: log_uniform_values
    min: 0.01
    max: 10.0
  optim.lr:
    distribution: log_uniform_values
    min: 1.0e-4
    max: 3.0e-3
  loss.sigma_weight:
    distribution: log_uniform_values
    min: 0.01
    max: 1.0
  train.target_sync_every_steps:
    distribution: q_log_uniform_values
    min: 100
    max: 2000
    q: 50
program: vdqn
command:
  - ${env}
  - ${program}
  - fit
  - --config=vdqn_cartpole
  - --run.root=runs/cartpole_bayes
  - --run.if_exists=resume  # a requeued trial goes on from its checkpoint
  - ${args}
