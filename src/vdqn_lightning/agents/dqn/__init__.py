"""V-DQN, TD-DQN and DDQN."""
