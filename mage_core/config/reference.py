"""Prints the reference of all keys and installed components, as Markdown."""

from collections.abc import Iterator
from typing import get_type_hints

import attrs

from mage_core.config.convert import KINDS
from mage_core.config.describe import Option, options_described, summary_of
from mage_core.config.layers import DEFAULTS
from mage_core.config.schema import Config
from mage_core.model import Lora
from mage_core.registry import Registry

HEAD = """# Config reference

Every key and option, as its class describes it. `nox -s reference` writes this page, and
`mage plugins NAME` prints one component's part. [Configs](config.md) explains how keys combine.
"""


def reference(registry: Registry) -> str:
    return "\n".join([HEAD, *_keys(), *_components(registry)])


def _keys() -> Iterator[str]:
    sections = {name: cls for name, cls in get_type_hints(Config).items() if attrs.has(cls)}
    options = {k: v for k, v in options_described(Config).items() if k not in sections}
    for kind in options.keys() & KINDS.values():
        default = DEFAULTS.get(kind, {"name": "grpo" if kind == "optimizer" else "null"})["name"]
        options[kind] = Option(default, f"One of the [{kind}s](#{kind}s).")
    for section, cls in (sections | {"model.lora": Lora}).items():
        options |= {f"{section}.{key}": each for key, each in options_described(cls).items()}
    yield f"## Keys\n\n{_table(options)}"


def _components(registry: Registry) -> Iterator[str]:
    for kind in KINDS.values():
        yield f"## {kind.title()}s\n"
        explained: dict[tuple[str, Option], str] = {}
        for name, provided in sorted(registry.provided(kind).items()):
            options = options_described(provided.value)
            yield f"**`{name}`** ({provided.package}). {summary_of(provided.value)}\n"
            # An option that an earlier component has too is explained only there.
            owners = {key: explained.setdefault((key, each), name) for key, each in options.items()}
            for owner in dict.fromkeys(owner for owner in owners.values() if owner != name):
                shared = ", ".join(f"`{key}`" for key in options if owners[key] == owner)
                yield f"As for `{owner}`: {shared}.\n"
            if own := {key: each for key, each in options.items() if owners[key] == name}:
                yield _table(own)


def _table(options: dict[str, Option]) -> str:
    rows = (
        f"| `{key}` | {f'`{default}`' if default else 'required'} | {meaning} |\n"
        for key, (default, meaning) in options.items()
    )
    return "| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    print(reference(Registry()), end="")
