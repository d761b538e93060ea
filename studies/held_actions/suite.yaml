# Does `sparse` gain from εz-greedy's held random actions? A run's score is `area`.
# An ε of 0.2 did better than 0.05 on five other seeds of all twelve tasks, so here none is set aside.
# It joins the preset only if it loses neither on the eight tasks nor in benchmarks/deep_sea.py.
methods:
  Held actions:
    presets: sparse
    explore: {epsilon_start: 0.2, epsilon_end: 0.2, epsilon_repeat: true}
  SE-DQN: sparse
seeds: [610, 611, 612, 613, 614, 615, 616, 617, 618, 619]
run.root: runs/held_actions
