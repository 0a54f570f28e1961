"""The nouns of product titles, which decide whether a purchase is of the right kind."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from mage_core import UserError

CACHE = "title_nouns.json"
TAGGER = "en_core_web_sm"


def cache_in(folder: Path) -> Path:
    """Directly in the data folder, or else in a folder inside it."""
    return next(iter([*folder.glob(CACHE), *sorted(folder.glob(f"*/{CACHE}"))]), folder / CACHE)


def title_nouns(titles: Mapping[str, str], folder: Path) -> dict[str, list[str]]:
    """By ASIN. Titles that the cache lacks are tagged, and added to it."""
    cache = cache_in(folder)
    try:
        nouns: dict[str, list[str]] = json.loads(cache.read_bytes()) if cache.exists() else {}
    except ValueError as error:
        raise UserError(f"{cache} is no valid JSON: {error}") from error
    if missing := {asin: title for asin, title in titles.items() if asin not in nouns}:
        nouns |= dict(_tagged(missing, cache))
        if os.access(cache.parent, os.W_OK):
            draft = cache.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(nouns), "utf-8")
            draft.replace(cache)
    return nouns


def _tagged(titles: Mapping[str, str], cache: Path) -> Iterator[tuple[str, list[str]]]:
    try:
        import spacy

        tagger = spacy.load(TAGGER, disable=["parser", "ner", "lemmatizer"])
    except (ImportError, OSError) as error:
        raise UserError(
            f"WebShop's score needs the nouns of every title, and {cache} lacks {len(titles):,}. "
            f"To get them, run `pip install spacy` and `python -m spacy download {TAGGER}`."
        ) from error
    for asin, words in zip(titles, tagger.pipe(titles.values()), strict=True):
        yield asin, [word.text.lower() for word in words if word.pos_ in ("NOUN", "PROPN")]
