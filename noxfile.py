"""Checks beyond the README's tests. Run one with `python3 run.py nox -s NAME`."""

import sys

import nox

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "tests"]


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
def recipes(session: nox.Session) -> None:
    """Trains the recipes on the real model, and checks what they learn. Takes half an hour."""
    session.run("pytest", "-n0", "-m", "pretrained", *session.posargs)


@nox.session
def alfworld(session: nox.Session) -> None:
    """Installs TextWorld, which compiles for minutes, and runs all of ALFWorld's tests."""
    tests = ("pytest", "plugins/mage-plugin-alfworld", "-m", "not pretrained", *session.posargs)
    session.run(sys.executable, "run.py", "--group", "alfworld", *tests, external=True)


@nox.session(venv_backend="venv")
def oldest(session: nox.Session) -> None:
    """The tests, on the oldest torch and transformers that are supported."""
    groups = nox.project.load_toml("pyproject.toml")["dependency-groups"]
    plugins = [f"./plugins/{name}" for name in groups["plugins"]]
    session.install("uv")
    pins = ("torch==2.11.*", "transformers==5.17.*", "pytest", "pytest-xdist", "hypothesis")
    session.run("uv", "pip", "install", "--quiet", "-e", ".", *plugins, *pins)
    session.run("pytest", *session.posargs)
