# The task presets as they are shipped, for docs/benchmarks.md. Choose with --games and --seeds.
games:
  - {name: cartpole, presets: cartpole, env.id: CartPole-v1}
  - {name: vdqn_cartpole, presets: vdqn_cartpole, env.id: CartPole-v1}
  - {name: acrobot, presets: acrobot, env.id: Acrobot-v1}
  - {name: mountain_car, presets: mountain_car, env.id: MountainCar-v0}
  - {name: lunar_lander, presets: lunar_lander, env.id: LunarLander-v3}
  - {name: empty, presets: minigrid, env.id: MiniGrid-Empty-8x8-v0}
  - {name: door_key, presets: minigrid, env.id: MiniGrid-DoorKey-5x5-v0}
  - {name: pendulum, presets: pendulum, env.id: Pendulum-v1}
  - {name: asterix, presets: minatar, env.id: MinAtar/Asterix-v0}
  - {name: breakout, presets: minatar, env.id: MinAtar/Breakout-v0}
  - {name: freeway, presets: minatar, env.id: MinAtar/Freeway-v0}
  - {name: seaquest, presets: minatar, env.id: MinAtar/Seaquest-v0}
  - {name: space_invaders, presets: minatar, env.id: MinAtar/SpaceInvaders-v0}
methods: {Preset: []}
seeds: [0, 1, 2, 3, 4]
run.root: runs/presets
wandb.mode: disabled
