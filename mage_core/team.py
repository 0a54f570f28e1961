"""The processes that train together, of which there is usually just one."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import attrs

from mage_core.errors import TrainingError, UserError

T = TypeVar("T")


@attrs.frozen
class Team:
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    """Among the processes of its machine."""
    sharded: bool = False
    """Each holds only a part of the layers' weights (FSDP2)."""

    @classmethod
    def launched(cls) -> "Team":
        """Joins the processes that `accelerate launch` started."""
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            return cls()
        import datetime

        import accelerate
        import torch

        # The others wait while one plays a long rollout or writes a checkpoint.
        patience = datetime.timedelta(hours=3)
        state = accelerate.PartialState(cpu=not torch.cuda.is_available(), timeout=patience)
        sharded = os.environ.get("ACCELERATE_USE_FSDP", "").lower() == "true"
        return cls(state.process_index, state.num_processes, state.local_process_index, sharded)

    @property
    def leads(self) -> bool:
        """Only the first process writes files."""
        return self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Everyone's value, by rank. Like `add_up`, it returns only when all have called it."""
        if self.size == 1:
            return [value]
        import torch.distributed

        values: list[Any] = [None] * self.size
        torch.distributed.all_gather_object(values, value)
        return values

    def on_lead(self, job: Callable[[], T]) -> T:
        """The first process does the job. All get its result, or its complaint."""
        if self.size == 1:
            return job()
        outcome: Any
        try:
            outcome = job() if self.leads else None
        except (UserError, TrainingError) as error:
            outcome = error
        outcome = self.gather(outcome)[0]
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)

    def joined(self, share: list[T]) -> list[T]:
        return [item for each in self.gather(share) for item in each]

    def add_up(self, *tensors: Any) -> None:
        """Replaces each tensor with its sum over the ranks."""
        if self.size > 1:
            import torch.distributed

            for work in [torch.distributed.all_reduce(each, async_op=True) for each in tensors]:
                work.wait()
