# Five games × the paper's three methods, at the paper's length: 15 trials.
# For 2M frames a trial, add `--config=short` after `${args}`.
name: atari_methods
method: grid
metric:
  name: eval/human_normalized
  goal: maximize
parameters:
  config:  # a method is its preset: DDQN also differs in its ε
    values: [vdqn_atari, tddqn_atari, ddqn_atari]
  env.id:
    values: [BattleZone, DoubleDunk, NameThisGame, Phoenix, Qbert]
program: vdqn
command:
  - ${env}
  - ${program}
  - fit
  - --run.root=runs/atari_methods
  - --run.if_exists=resume  # a requeued trial goes on from its checkpoint
  - ${args}
