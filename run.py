"""Runs a command in the project's environment, and installs whatever is missing first.

python3 run.py mage train quickstart
python3 run.py pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".uv"
SCRIPTS = TOOLS / ("Scripts" if os.name == "nt" else "bin")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if not any(SCRIPTS.glob("uv*")):
        venv.create(TOOLS, with_pip=True)
        subprocess.run([SCRIPTS / "python", "-m", "pip", "install", "-qq", "uv"], check=True)
    command = [str(SCRIPTS / "uv"), "run", "--frozen", "--project", str(ROOT), *sys.argv[1:]]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
