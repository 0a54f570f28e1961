"""The `tensorboard` tracker."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from mage_core import Tracker, hookimpl


@attrs.frozen
class TensorBoard:
    """Writes event files to the run's `tensorboard/` folder."""

    def start(self, run: Path, config: dict[str, Any], step: int) -> "Events":
        from torch.utils.tensorboard import SummaryWriter

        # Steps that a resumed run does again are hidden from their first time.
        return Events(SummaryWriter(run / "tensorboard", purge_step=step + 1 if step else 0))


@attrs.frozen
class Events:
    writer: Any

    def record(self, step: int, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self.writer.add_scalar(name, value, step)
        self.writer.flush()

    def close(self) -> None:
        self.writer.close()


@hookimpl
def mage_trackers() -> dict[str, type[Tracker]]:
    return {"tensorboard": TensorBoard}
