"""Each private part of Lightning, by what it must bring about."""

import signal

from lightning.pytorch.callbacks import LambdaCallback
from tiny import tiny_config
from training import plain_trainer

from vdqn_lightning import ExperienceDataset, VDQNModule
from vdqn_lightning.training import lightning_private

SHORT = {"train.total_steps": 44}


def test_the_given_data_is_known_at_setup():
    module, seen = VDQNModule(tiny_config(SHORT)), []
    dataset = ExperienceDataset(module.config, module.online)

    def note(trainer, *_, **__):
        seen.append(lightning_private.given_train_data(trainer))

    plain_trainer(LambdaCallback(setup=note)).fit(module, dataset)
    assert seen == [dataset]


def test_the_global_step_can_be_set():
    trainer = plain_trainer()
    trainer.fit(VDQNModule(tiny_config(SHORT)))
    lightning_private.set_global_step(trainer, 77)
    assert trainer.global_step == 77


def test_lightning_sets_no_signal_handler_once_told_not_to():
    handlers = []
    watch = LambdaCallback(on_train_start=lambda *_: handlers.append(signal.getsignal(15)))
    usual, told = plain_trainer(watch), plain_trainer(watch)
    lightning_private.leave_signals_alone(told)
    for trainer in (usual, told):
        trainer.fit(VDQNModule(tiny_config(SHORT)))
    assert [handler == signal.getsignal(15) for handler in handlers] == [False, True]
