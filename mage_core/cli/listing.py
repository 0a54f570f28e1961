"""What `mage plugins` prints."""

import json
from typing import Any

import attrs

from mage_core.cli.terminal import aligned, printable
from mage_core.config.convert import options_of
from mage_core.config.describe import defaults_of, options_described, summary_of
from mage_core.errors import UserError, unknown
from mage_core.registry import HOOKS, Registry


def components(registry: Registry, only: str | None = None) -> list[dict[str, Any]]:
    """`only` is a name or a kind."""
    listed = [
        {
            "kind": kind,
            "name": name,
            "package": provided.package,
            "version": provided.version,
            "summary": summary_of(provided.value),
            **_options(provided.value),
        }
        for kind in HOOKS
        for name, provided in sorted(registry.provided(kind).items())
    ]
    chosen = [each for each in listed if only in (None, each["kind"], each["name"])]
    if not chosen:
        known = [*HOOKS, *(each["name"] for each in listed)]
        raise UserError(" Also, ".join([unknown("component", only, known), *registry.broken]))
    return chosen


def listing(registry: Registry, only: str | None) -> str:
    """With `only`, each option comes with its meaning."""
    lines, kind = [], None
    for each in components(registry, only):
        if each["kind"] != kind:
            lines.append(f"\n{(kind := each['kind'])}s")
        lines.append(f"  {each['name']}  ({each['package']} {each['version']})  {each['summary']}")
        if each.get("options") and only:
            described = options_described(registry.find(each["kind"], each["name"]))
            rows = [["    ", n, o.default or "required", o.meaning] for n, o in described.items()]
            lines.append(aligned(rows, left=4))
        elif each.get("options"):
            shown = {
                name: f"={json.dumps(x)}".replace('"', "") for name, x in each["defaults"].items()
            }
            lines.append(
                "      " + ", ".join(name + shown.get(name, "") for name in each["options"])
            )
    return printable("\n".join(lines).lstrip())


def _options(value: Any) -> dict[str, Any]:
    if not attrs.has(value):
        return {}
    return {"options": list(options_of(value)), "defaults": defaults_of(value)}
