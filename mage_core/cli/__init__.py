"""The `mage` command."""

import atexit
import gc
import sys

from mage_core.cli.commands import app
from mage_core.cli.terminal import printable
from mage_core.errors import TrainingError, UserError
from mage_core.interrupts import Interrupts


def _leave_quickly() -> None:
    """A last collection is a tenth of a quick command's time, but torch's extensions need it."""
    if "torch" not in sys.modules:
        gc.freeze()


def main() -> None:
    atexit.register(_leave_quickly)
    try:
        with Interrupts():
            app(prog_name="mage")
    except (UserError, TrainingError, OSError) as error:
        print(f"mage: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
