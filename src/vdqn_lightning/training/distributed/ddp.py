"""Joining the ranks, and Lightning's DDP over them."""

import itertools
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch.nn.parallel import DistributedDataParallel

from vdqn_lightning.config.schema import TrainerConfig
from vdqn_lightning.core.errors import RunError, Stopped, describe
from vdqn_lightning.system.messages import say
from vdqn_lightning.system.signals import stop_signal

_TIMEOUT = timedelta(minutes=30)  # as in Lightning; NCCL alone would wait 10
_POLL_SECONDS = 0.1
_LATE_RANK_SECONDS = 5.0  # a rank that joins just as another gives up would report a failure
_fits = itertools.count()


@contextmanager
def joined(config: TrainerConfig, rank: int, accelerator: str, resume_hint: str) -> Iterator[None]:
    """Hold the process group. `resume_hint` is printed if a signal comes before all have joined."""
    node, local_rank = divmod(rank, config.devices)
    os.environ.update(LOCAL_RANK=str(local_rank), NODE_RANK=str(node), GROUP_RANK=str(node))
    # Given LOCAL_RANK, Lightning starts no processes. Given this, it leaves the threads alone.
    os.environ.setdefault("OMP_NUM_THREADS", str(torch.get_num_threads()))
    gpu = torch.device("cuda", local_rank) if accelerator == "cuda" else None
    if gpu:
        torch.cuda.set_device(gpu)
    try:
        _join(gpu, rank, config.world_size, resume_hint)
        yield
    except Stopped:
        if dist.is_initialized():  # The ranks stop together. After a fault, NCCL could hang here.
            dist.destroy_process_group()
        raise
    except RuntimeError as error:
        if isinstance(error, dist.DistError) or "gloo" in str(error):
            raise RunError(f"Rank {rank} lost the other ranks ({describe(error)}).") from error
        raise
    dist.destroy_process_group()


def _join(gpu: torch.device | None, rank: int, size: int, resume_hint: str) -> None:
    """Join on a thread, since the wait for a missing rank is long and no signal ends it."""
    outcome: Future[None] = Future()
    backend = "nccl" if gpu else "gloo"

    def join() -> None:
        try:
            if gpu:  # Each thread has its own current device, at first GPU 0.
                torch.cuda.set_device(gpu)
            store, *_ = next(dist.rendezvous("env://", rank, size, timeout=_TIMEOUT))
            # torchrun's store outlives a run, and still holds the addresses of its ranks.
            fits = next(_fits) if dist.is_torchelastic_launched() else 0
            own = dist.PrefixStore(f"fit{fits}", store)
            dist.init_process_group(
                backend, timeout=_TIMEOUT, world_size=size, rank=rank, store=own, device_id=gpu
            )
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=join, daemon=True).start()
    while not wait([outcome], _POLL_SECONDS).done:
        if stop_signal() and not wait([outcome], _LATE_RANK_SECONDS).done:
            say(f"Rank {rank} stopped before all had joined.{'' if rank else resume_hint}")
            raise Stopped(stop_signal())
    outcome.result()


class LastingEnvironment(LightningEnvironment):
    def teardown(self) -> None:
        """Lightning would delete WORLD_SIZE, which a script's next `fit` needs."""


class RepeatableDDP(DDPStrategy):
    def determine_ddp_device_ids(self) -> None:
        """With ids, DDP would move each batch once more, and Lightning would have it copy rank 0's
        weights on a side stream, for which neither a warm start nor the actor waits.
        """

    def configure_ddp(self) -> None:
        super().configure_ddp()
        if self.root_device.type == "cpu" and self.world_size > 2:
            assert isinstance(self.model, DistributedDataParallel)
            self.model.register_comm_hook(None, _mean_in_rank_order)


def _mean_in_rank_order(_: object, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """All-reduce adds in an order that follows the bucket's layout, which DDP changes after a
    process's first update. With three or more terms, a resumed run would round differently.
    """
    parts = [torch.empty_like(bucket.buffer()) for _ in range(dist.get_world_size())]
    work = dist.all_gather(parts, bucket.buffer(), async_op=True)

    def mean(gathered: torch.futures.Future[torch.Tensor]) -> torch.Tensor:
        gathered.wait()  # raises if a rank was lost
        return sum(parts[1:], parts[0]) / len(parts)

    return work.get_future().then(mean)
