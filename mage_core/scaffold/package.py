"""Writes a plugin package that works as it stands."""

import importlib.metadata
import keyword
import re
from pathlib import Path

from mage_core.errors import UserError, unknown
from mage_core.registry import HOOKS, Registry

TEMPLATES = Path(__file__).parent / "templates"
# How to try each kind out.
USES = {
    "environment": "eval {package}/config.yaml engine=random",
    "opponent": "eval quickstart engine=random 'population=[{name}]'",
    "reflector": "train quickstart reflector={name}",
    "shaper": "train quickstart shaper={name}",
    "normalizer": "train quickstart normalizer={name}",
    "optimizer": "train quickstart optimizer={name}",
    "engine": "eval quickstart engine={name}",
}


def write_package(kind: str, name: str, parent: Path) -> tuple[Path, str]:
    """Returns its folder, and the commands that install, test and use it."""
    import jinja2

    _check(kind, name)
    package, module = f"mage-plugin-{name}", f"mage_plugin_{name.replace('-', '_')}"
    folder, title = parent / package, name.title().replace("-", "").replace("_", "")
    if folder.exists():
        raise UserError(f"{folder} already exists")
    use = USES[kind].format(name=name, package=package)
    commands = f"pip install -e './{package}[test]'\npytest {package}\nmage {use}"
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), keep_trailing_newline=True
    )
    source = jinja.get_template(f"{kind}.py.jinja").render(name="", cls="", hook="")
    # The class must not hide a name that its own module uses.
    taken = keyword.iskeyword(title) or re.search(rf"\b{title}\b", source)
    jinja.globals |= {
        "kind": kind,
        "name": name,
        "cls": f"My{title}" if taken else title,
        "hook": HOOKS[kind],
        "package": package,
        "module": module,
        "commands": commands,
        "core_version": importlib.metadata.version("mage-core"),
    }
    wanted = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{module}/__init__.py": f"{kind}.py",
        f"tests/test_{module.removeprefix('mage_plugin_')}.py": "test.py",
    } | ({"config.yaml": "config.yaml"} if kind == "environment" else {})
    for path, template in wanted.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(jinja.get_template(f"{template}.jinja").render(), "utf-8")
    return folder, commands


def _check(kind: str, name: str) -> None:
    if kind not in USES:
        raise UserError(unknown("kind", kind, USES))
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or name in (
        "true",
        "false",
        "null",
    ):
        raise UserError(f"{name!r} can't name a plugin: use small letters, digits and -")
    registry = Registry()
    if taken := registry.provided(kind).get(name):
        raise UserError(f"{taken.package} already provides the {kind} {name!r}")
    if registry.has_package(package := f"mage-plugin-{name.replace('_', '-')}"):
        raise UserError(f"{package} is installed, and a new one of that name would replace it")
