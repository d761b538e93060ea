"""Environments and wrappers that work in a plain loop, and that a library can get wrong."""

import multiprocessing
import os
import signal
import time

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import WrapperSpec

TARIFF = 1


class Ring(gym.Env):
    """An endless walk on five cells. A step pays `terms["pay"]`, or ten times that on `goal`."""

    observation_space = spaces.Discrete(5)
    action_space = spaces.Discrete(2)

    def __init__(self, terms=None, goal=None):
        self.pay, self.goal = (terms or {}).pop("pay", 1), goal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = int(self.np_random.integers(5))
        return self.cell, {}

    def step(self, action):
        self.cell = (self.cell + 2 * int(action) - 1) % 5
        return self.cell, self.pay * (10 if self.goal == (self.cell,) else 1), False, False, {}

    def state_dict(self):
        return {"cell": self.cell}

    def load_state_dict(self, state):
        self.cell = state["cell"]


class UnregisteredRing(Ring):
    pass


class Repeat(gym.Wrapper):
    """Takes each action as often as the last of `counts` says, which it removes."""

    def __init__(self, env, counts):
        super().__init__(env)
        self.count = counts.pop()

    def step(self, action):
        total = 0
        for _ in range(self.count):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += reward
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


class SecondChance(gym.Wrapper):
    """Goes on after the first truncation, in a new inner episode."""

    def reset(self, **arguments):
        self.has_chance = True
        return self.env.reset(**arguments)

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        if truncated and self.has_chance:
            (observation, info), truncated, self.has_chance = self.env.reset(), False, False
        return observation, reward, terminated, truncated, info


class FineAtLimit(gym.Wrapper):
    """It saves the walker, and knows nothing of any time limit between them."""

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward - 100 * truncated, terminated, truncated, info

    def state_dict(self):
        return self.unwrapped.state_dict()

    def load_state_dict(self, state):
        self.unwrapped.load_state_dict(state)


def ring_with_second_chance(**arguments):
    return SecondChance(gym.make("Ring-v0", **arguments))


class Dice(Ring):
    """It pays a draw from each of two spaces, which all instances share."""

    prizes = spaces.Dict(coins=spaces.Discrete(1000))

    def step(self, action):
        prize = self.prizes.sample()["coins"] + self.action_space.sample() / 2
        return self.cell, prize, False, False, {}


class SeededDice(Dice):
    prizes, action_space = spaces.Dict(coins=spaces.Discrete(1000)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.prizes.seed(seed), self.action_space.seed(seed)
        return super().reset(seed=seed)


class Course(Ring):
    """Episodes of one step, which all look alike. They pay 0, 1, 2 and so on, whatever the seed."""

    finished = 0

    def step(self, action):
        self.finished += 1
        return self.cell, self.finished - 1, True, False, {}


class SlowCourse(Course):
    """It repeats each pay four times."""

    def step(self, action):
        observation, pay, *rest = super().step(action)
        return observation, pay // 4, *rest


class Level(Ring):
    """Episodes of one step, which pay the level. With `alone`, only one instance may be open."""

    open_instances = 0

    def __init__(self, level=1, bonus=0, cells=5, alone=False):
        self.alone, self.pay = alone, level + bonus
        self.observation_space = spaces.Discrete(cells)
        if alone and Level.open_instances:
            raise RuntimeError("one is open")
        Level.open_instances += alone

    def step(self, action):
        return self.cell, self.pay, True, False, {}

    def close(self):
        Level.open_instances -= self.alone


class Tariff(Ring):
    def step(self, action):
        time.sleep(0.005)
        return self.cell, TARIFF, False, False, {}


class Trophies(Ring):
    """Episodes of four steps. Every other one reports a success, at its first step alone."""

    steps = 0

    def step(self, action):
        episode, step = divmod(self.steps, 4)
        self.steps += 1
        won = {"cup": episode % 2, "medals": {"gold": np.int64(3)}, "motto": "onward"}
        info = {"success": step == 0 and episode % 2 == 0, "won": won, "huge": 1e308}
        return self.cell, 0, step == 3, False, info

    def state_dict(self):
        return {"cell": self.cell, "steps": self.steps}

    def load_state_dict(self, state):
        vars(self).update(state)


def forked_child():
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(40,), daemon=True)
    child.start()
    return child


class Parent(Ring):
    """A step starts a child, terminates it and pays its exit code."""

    def step(self, action):
        (child := forked_child()).terminate()
        child.join(5)
        child.kill(), child.join()
        return self.cell, child.exitcode, False, False, {}


class Orphans(Ring):
    """The first step starts a child and pays its process id. The second kills this process."""

    child = None

    def step(self, action):
        if self.child:
            os.kill(os.getpid(), signal.SIGKILL)
        self.child = forked_child()
        return self.cell, self.child.pid, False, False, {}


gym.register("Ring-v0", Ring, max_episode_steps=6)
gym.register(
    "RingFined-v0",
    Ring,
    max_episode_steps=6,
    additional_wrappers=(WrapperSpec("FineAtLimit", f"{__name__}:FineAtLimit", {}),),
)
