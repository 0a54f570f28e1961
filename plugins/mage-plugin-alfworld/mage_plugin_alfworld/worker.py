"""A worker process. It answers a line of JSON with another, until its input ends."""

import functools
import json
import os
import signal
import sys
from pathlib import Path

GAMES_KEPT = 128


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The planner's C++ writes to standard output, so the answers get a copy of it to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    from mage_plugin_alfworld.household import Household

    household = functools.lru_cache(GAMES_KEPT)(Household)
    for line in sys.stdin:
        path, operators = json.loads(line)
        try:
            answer = household(Path(path)).after(operators)
        except (Exception, SystemExit) as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
