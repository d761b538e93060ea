import math

import pytest

from vdqn_lightning.core.clock import Clock, Stopwatch, next_multiple
from vdqn_lightning.core.schedules import Linear


@pytest.mark.parametrize(
    ("every", "steps", "owed"),
    [(4, 100, 0), (4, 103, 0), (4, 104, 1), (0.5, 103, 6), (0.1, 100 + 10**15, 10**16), (4, 0, 0)],
)
def test_updates_owed_follow_the_steps_after_the_prefill(every, steps, owed):
    clock = Clock(prefill_steps=100, update_every_steps=every)
    clock.steps = steps
    assert clock.updates_owed == owed


@pytest.mark.parametrize("stride", [1, 7, 16])
def test_event_fires_once_a_period_whatever_the_stride(stride):
    clock, fired = Clock(10**9, 4), [0]
    for clock.steps in range(0, 310, stride):
        if clock.is_due(30, fired[-1]):
            fired.append(clock.steps)
    assert fired == [math.ceil(step / stride) * stride for step in range(0, 301, 30)]


def test_event_waits_for_the_updates_of_its_step():
    clock = Clock(0, 1)
    clock.steps, clock.updates = 30, 29
    assert not clock.is_due(30, 0)
    clock.updates = 30
    assert clock.is_due(30, 0)
    assert not clock.is_due(0, 0)


def test_next_event_is_the_nearest_of_the_announced_periods():
    clock = Clock(0, 1)
    assert clock.next_event() == next_multiple(5, 0) == math.inf
    for period in (0, 30, 50):
        clock.announce(period)
    clock.steps = 30
    assert clock.next_event() == 50


def test_refill_owes_nothing_for_another_prefill_and_survives_a_save():
    clock, restored = Clock(10, 2), Clock(10, 2)
    clock.steps, clock.updates = 50, 20
    clock.refill()
    restored.load_state_dict(clock.state_dict())
    restored.steps = 59
    assert (restored.in_prefill, restored.updates_owed) == (True, 0)
    restored.steps = 64
    assert (restored.in_prefill, restored.updates_owed) == (False, 2)


def test_stopwatch_leaves_out_pauses_nested_ones_too(monkeypatch):
    now = [0]
    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    stopwatch = Stopwatch()
    now[0] += 1
    with stopwatch.paused():
        now[0] += 10
        with stopwatch.paused():
            now[0] += 100
    now[0] += 2
    assert stopwatch.seconds == 3


def test_linear_schedule_reaches_its_end_and_stays():
    assert [Linear(1, 0.2, 8)(step) for step in (0, 2, 8, 99)] == [1, 0.8, 0.2, 0.2]
    assert Linear(1, 0.2, 0)(0) == 0.2
