"""Reads WebShop's official files, one product at a time."""

import codecs
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import ijson

from mage_core import UserError

HOW_TO_GET = (
    "The setup.sh of github.com/princeton-nlp/WebShop downloads the official files. Put its "
    "items_*.json in one folder, and set environment.data to that folder."
)


@attrs.frozen
class Wish:
    """An instruction for one product, before it gets its price limit."""

    text: str
    attributes: list[str]
    options: list[str] = attrs.Factory(list)


@attrs.frozen
class Product:
    asin: str
    title: str
    description: str
    bullets: list[str]
    query: str
    category: str
    prices: list[float]
    """One price, or the ends of a range."""
    options: dict[str, list[str]]
    attributes: list[str]
    synthetic: Wish | None
    human: list[Wish]

    @property
    def price_text(self) -> str:
        return " to ".join(f"${price}" for price in self.prices)

    @property
    def search_text(self) -> str:
        options = ", and ".join(f"{name}: {', '.join(v)}" for name, v in self.options.items())
        return " ".join([self.title, self.description, *self.bullets[:1], options]).lower()

    @property
    def option_names(self) -> dict[str, str]:
        """The option that a click on each value sets. Of two that share a value, the last."""
        return {value: name for name, values in self.options.items() for value in values}


@attrs.frozen
class Files:
    items: Path
    instructions: Path
    human: Path | None

    @classmethod
    def find(cls, folder: Path, full: bool) -> "Files":
        ending = ".json" if full else "_1000.json"
        items, instructions = (folder / f"items_{kind}{ending}" for kind in ("shuffle", "ins_v2"))
        for path in (items, instructions):
            if not path.is_file():
                raise UserError(f"{path} is missing. {HOW_TO_GET}")
        human = folder / "items_human_ins.json"
        return cls(items, instructions, human if human.is_file() else None)


def read_products(files: Files) -> Iterator[Product]:
    kept = ("attributes", "instruction", "instruction_attributes")
    extras = {
        asin: {key: entry[key] for key in kept if key in entry}
        for asin, entry in _streamed(files.instructions, ijson.kvitems, "")
    }
    human = dict(_streamed(files.human, ijson.kvitems, "")) if files.human else {}
    seen = {"nan"}
    for number, item in zip(itertools.count(), _streamed(files.items, ijson.items, "item")):
        try:
            asin = item["asin"]
            if asin not in seen and len(asin) <= 10:
                seen.add(asin)
                yield _product(item, extras.get(asin, {}), human.get(asin, []))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise UserError(f"{files.items}: can't read product {number}: {cause}") from error


def _streamed(path: Path, parts: Any, prefix: str) -> Iterator[Any]:
    """The full catalogue is over 5 GB, so it is never in memory whole."""
    with path.open("rb") as file:
        file.seek(3 * (file.read(3) == codecs.BOM_UTF8))
        try:
            yield from parts(file, prefix, use_float=True)
        except (ijson.JSONError, UnicodeError) as error:
            raise UserError(f"{path} is no valid JSON: {str(error).splitlines()[0]}") from error


def _product(item: dict[str, Any], extra: dict[str, Any], human: list[dict[str, Any]]) -> Product:
    bullets = item["small_description"]
    amounts = (item.get("pricing") or "$100").split("$")[1:3]
    wished = extra.get("instruction") is not None
    return Product(
        asin=item["asin"],
        title=item["name"],
        description=item["full_description"],
        bullets=bullets if isinstance(bullets, list) else [bullets],
        query=item["query"].lower().strip(),
        category=item["product_category"],
        prices=[float(re.sub(r"[^\d.]", "", amount)) for amount in amounts or [""]],
        options={
            name.lower(): [each["value"].strip().replace("/", " | ").lower() for each in values]
            for name, values in (item.get("customization_options") or {}).items()
            if values is not None
        },
        attributes=extra.get("attributes", ["DUMMY_ATTR"]),
        synthetic=Wish(extra["instruction"], extra["instruction_attributes"]) if wished else None,
        human=[
            Wish(w["instruction"].strip("."), w["instruction_attributes"], w["instruction_options"])
            for w in human
            if w["instruction_attributes"]
        ],
    )
