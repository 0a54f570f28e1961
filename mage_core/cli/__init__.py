"""The `mage` command."""

import atexit
import gc
import sys

from mage_core.cli.commands import app
from mage_core.cli.terminal import printable
from mage_core.errors import TrainingError, UserError
from mage_core.interrupts import Interrupts


def main() -> None:
    # Collecting garbage on the way out takes a tenth of a quick command's time.
    atexit.register(gc.freeze)
    try:
        with Interrupts():
            app(prog_name="mage")
    except (UserError, TrainingError, OSError) as error:
        print(f"mage: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
