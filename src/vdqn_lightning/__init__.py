"""Variance-guided exploration: V-DQN, TD-DQN and DDQN on Lightning."""
