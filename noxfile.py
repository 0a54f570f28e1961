"""Checks beyond the README's tests. Run one with `python3 run.py nox -s NAME`."""

import os
import shutil
import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "tests"]

ALFWORLD = "plugins/mage-plugin-alfworld"
TEST_TOOLS = ("pytest", "pytest-xdist", "hypothesis", "gymnasium")


def with_groups(session: nox.Session, groups: list[str], *command: str) -> None:
    flags = [flag for group in groups for flag in ("--group", group)]
    session.run(sys.executable, "run.py", *flags, *command, external=True)


@nox.session
def lint(session: nox.Session) -> None:
    """Style, types and the rules on imports."""
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports", "--no-cache")


@nox.session
def tests(session: nox.Session) -> None:
    """The README's tests."""
    session.run("pytest", *session.posargs)


@nox.session
def slow(session: nox.Session) -> None:
    """Kills, long runs, several processes, and the manual's commands."""
    session.run("pytest", "-m", "slow", f"--ignore={ALFWORLD}", *session.posargs)


@nox.session
def recipes(session: nox.Session) -> None:
    """Trains the recipes on the real model, and checks what they learn. Takes half an hour."""
    session.run("pytest", "-n0", "-m", "pretrained", *session.posargs)


@nox.session
def alfworld(session: nox.Session) -> None:
    """Installs TextWorld, which compiles for minutes, and runs all of ALFWorld's tests."""
    with_groups(session, ["alfworld"], "pytest", ALFWORLD, "-m", "not pretrained", *session.posargs)


@nox.session(venv_backend="venv", reuse_venv=True)
def vllm(session: nox.Session) -> None:
    """Installs vLLM, and tests both engines that use it."""
    packages = [".", *(f"plugins/mage-plugin-{name}" for name in ("vllm", "openai", "grpo", "rps"))]
    wanted = [flag for path in packages for flag in ("-e", str(Path(path).resolve()))]
    scratch = Path(session.create_tmp()).resolve()
    # vLLM's own wheel needs a GPU, or else a platform plugin that stands in for its CPU kernels.
    if platform := os.environ.get("MAGE_TEST_VLLM_PLATFORM"):
        shutil.rmtree(scratch / "platform", ignore_errors=True)
        wanted.append(
            str(shutil.copytree(platform, scratch / "platform", copy_function=shutil.copy))
        )
    elif not shutil.which("nvidia-smi"):
        session.skip("needs a GPU, or MAGE_TEST_VLLM_PLATFORM")
    session.install("uv")
    session.run("uv", "--no-config", "pip", "install", "--quiet", *wanted, *TEST_TOOLS)
    session.run("pytest", "-m", "vllm", "plugins/mage-plugin-vllm", *session.posargs)


@nox.session
def packages(session: nox.Session) -> None:
    """Builds every package, and installs from the wheels and from git in an empty environment."""
    session.run("pytest", "-n0", "-m", "packages", "tests/test_distribution.py", *session.posargs)


@nox.session
def pitfalls(session: nox.Session) -> None:
    """Puts each known fault back into a copy of the code, and checks that a test then fails."""
    tests = ("pytest", "-m", "mutation", "tests/test_pitfalls.py", *session.posargs)
    with_groups(session, ["alfworld"], *tests)


@nox.session
def bench(session: nox.Session) -> None:
    """All of docs/benchmarks.md, or one script with its arguments. Run nothing beside it."""
    scripts = [[name] for name in ("commands", "step", "memory", "gpu")]
    groups = ["bench", *["alfworld"] * ("ALFWORLD_DATA" in os.environ)]
    for name, *arguments in [session.posargs] if session.posargs else scripts:
        with_groups(session, groups, "python", f"tests/benchmarks/{name}.py", *arguments)


@nox.session
def evidence(session: nox.Session) -> None:
    """The studies of docs/results.md, or those that are named. All take hours."""
    script = "tests/benchmarks/evidence.py"
    with_groups(session, ["bench", "alfworld"], "python", script, *session.posargs)


@nox.session
def reference(session: nox.Session) -> None:
    """Writes docs/reference.md anew from the classes."""
    page = session.run("python", "-m", "mage_core.config.reference", silent=True, stderr=None)
    Path("docs/reference.md").write_text(str(page), "utf-8")


@nox.session(venv_backend="venv")
def oldest(session: nox.Session) -> None:
    """The tests, on the oldest torch and transformers that are supported."""
    groups = nox.project.load_toml("pyproject.toml")["dependency-groups"]
    plugins = [f"./plugins/{name}" for name in groups["plugins"]]
    session.install("uv")
    pins = ("torch==2.11.*", "transformers==5.17.*", *TEST_TOOLS)
    session.run("uv", "pip", "install", "--quiet", "-e", ".", *plugins, *pins)
    session.run("pytest", *session.posargs)
