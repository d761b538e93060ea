# The eight tasks that `sparse` was developed on. They lie over that preset.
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
checkpoint.save_replay: false
log.every_steps: 10_000
group_runs: true
wandb.mode: disabled
