"""The `wandb` tracker."""

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

from mage_core import Tracker, UserError, hookimpl


@attrs.frozen
class WeightsAndBiases:
    """Sends figures and the config to Weights & Biases."""

    project: str = "mage"
    """Where the run appears."""
    entity: str | None = None
    """A user or a team. By default, the one that is logged in."""
    mode: Literal["online", "offline"] | None = None
    """By default `$WANDB_MODE`, or else online."""

    def start(self, run: Path, config: dict[str, Any], step: int) -> "Log":
        import wandb

        # A resumed run goes on under the same id.
        known = run / "wandb-id"
        if not known.exists():
            known.write_text(uuid.uuid4().hex)
        try:
            log = wandb.init(
                project=self.project,
                entity=self.entity,
                mode=self.mode,
                name=run.resolve().name,
                id=known.read_text() or None,
                resume="allow",
                dir=run,
                config=config,
                settings=wandb.Settings(console="off", silent=True),
            )
        except wandb.Error as error:
            raise UserError(f"trackers: Weights & Biases: {error}") from error
        # Its own counter would drop the steps that a resumed run does again.
        log.define_metric("*", step_metric="step")
        return Log(log)


@attrs.frozen
class Log:
    run: Any

    def record(self, step: int, figures: Mapping[str, float]) -> None:
        self.run.log({"step": step, **figures})

    def close(self) -> None:
        self.run.finish()


@hookimpl
def mage_trackers() -> dict[str, type[Tracker]]:
    return {"wandb": WeightsAndBiases}
