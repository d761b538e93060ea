# Which way of exploring does best? These tasks lie over the preset `sparse`. A run's score is `area`,
# on the scale of the reference files, and a method's is the interquartile mean of its runs.
games:
  - name: DeepSea
    env: {id: vdqn/DeepSea-v0, kwargs: {size: 16}}
    train.total_steps: 40_000
    eval: {every_steps: 4_000, episodes: 1, env_count: 1}  # Nothing in it is random.
  - name: NoisyDeepSea
    env: {id: vdqn/DeepSea-v0, kwargs: {size: 16, stochastic: true}}
    train.total_steps: 40_000
    eval: {every_steps: 4_000, episodes: 200, env_count: 50}  # A return has a deviation of 1.
  - name: MountainCar
    env.id: MountainCar-v0
    train.total_steps: 80_000
    eval: {every_steps: 8_000, episodes: 10, env_count: 10}
  - name: DoorKey
    env:
      id: MiniGrid-DoorKey-5x5-v0
      kwargs: {agent_view_size: 3}  # The wrapper drops this view. A small one costs less.
      wrappers:
        - minigrid.wrappers:FullyObsWrapper
        - minigrid.wrappers:ImgObsWrapper
        - gymnasium.wrappers:FlattenObservation
    train.total_steps: 60_000
    eval: {every_steps: 6_000, episodes: 5, env_count: 5}
  - name: Distractor
    env: {id: tasks:KeyDoor-v0, kwargs: {noise: 1.0}}
    train.total_steps: 40_000
    eval: {every_steps: 4_000, episodes: 50, env_count: 50}
  - name: Acrobot
    env.id: Acrobot-v1
    train.total_steps: 40_000
    eval: {every_steps: 4_000, episodes: 5, env_count: 5}
  - name: FrozenLake
    env.id: FrozenLake8x8-v1
    train.total_steps: 80_000
    eval: {every_steps: 8_000, episodes: 30, env_count: 30}
  - name: SwingUp
    env.id: tasks:SwingUp-v0
    train.total_steps: 50_000
    eval: {every_steps: 5_000, episodes: 5, env_count: 5}
  # These four are set aside: no preset and no method's settings were chosen on them.
  - name: CliffWalking
    env: {id: CliffWalkingSlippery-v1, max_episode_steps: 200}
    train.total_steps: 40_000
    eval: {every_steps: 4_000, episodes: 30, env_count: 30}
  - name: LunarLander
    env.id: LunarLander-v3
    train.total_steps: 100_000
    eval: {every_steps: 10_000, episodes: 5, env_count: 5}
  - name: CostlyCar  # Each push costs, so the car does best to stand still until it knows the goal.
    env:
      id: MountainCarContinuous-v0
      wrappers: [{class_path: gymnasium.wrappers:DiscretizeAction, init_args: {bins: 5}}]
    train.total_steps: 60_000
    eval: {every_steps: 6_000, episodes: 5, env_count: 5}
  - name: LavaGap
    env:
      id: MiniGrid-LavaGapS7-v0
      kwargs: {agent_view_size: 3}
      wrappers:
        - minigrid.wrappers:FullyObsWrapper
        - minigrid.wrappers:ImgObsWrapper
        - gymnasium.wrappers:FlattenObservation
    train.total_steps: 60_000
    eval: {every_steps: 6_000, episodes: 10, env_count: 10}
seeds: [600, 601, 602, 603, 604, 605, 606, 607, 608, 609]
trainer.compile: true  # for all runs, however few of them one command makes
checkpoint.save_replay: false
log.every_steps: 10_000
group_runs: true
wandb.mode: disabled
