import torch
from lightning import Callback


class Logs(Callback):
    def on_train_batch_end(self, trainer, module, outputs, batch, _):
        if batch:
            module.log("mine/update", float(module.clock.updates))
            module.log("mine/hidden", 1.0, logger=False)

    def on_train_epoch_end(self, trainer, module):
        module.log("mine/epoch", torch.tensor(float(trainer.current_epoch)))
