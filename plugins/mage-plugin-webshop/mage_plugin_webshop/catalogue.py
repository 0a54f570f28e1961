"""The products and their search index, built once from the official files and then cached."""

import contextlib
import functools
import hashlib
import json
import math
import os
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import attrs
import platformdirs

from mage_core import UserError
from mage_plugin_webshop.nouns import cache_in, title_nouns
from mage_plugin_webshop.products import Files, Product, Wish, read_products
from mage_plugin_webshop.search import Index, IndexBuilder
from mage_plugin_webshop.words import terms

LAYOUT = 1
"""Raise this when the cache's content changes for the same files."""
SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE products (number INTEGER PRIMARY KEY, record TEXT);
CREATE TABLE offers (
    number INTEGER PRIMARY KEY, asin TEXT, low REAL, high REAL, synthetic INTEGER, human INTEGER
);
CREATE TABLE nouns (asin TEXT PRIMARY KEY, nouns TEXT) WITHOUT ROWID;
CREATE TABLE terms (term TEXT PRIMARY KEY, number INTEGER) WITHOUT ROWID;
"""


class Catalogue:
    def __init__(self, data: Path, full: bool) -> None:
        self.files = Files.find(data, full)
        if not _home(self.files).exists():
            _build(self.files)
        folder = _home(self.files)
        address = f"{(folder / 'products.sqlite').as_uri()}?immutable=1"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._index = Index(folder)
        self.product = functools.lru_cache(4096)(self._product)
        self.search = functools.lru_cache(4096)(self._search)

    def offers(self) -> Iterator[tuple[str, float, float | None, int | None, int]]:
        """Each product's ASIN, price range, and numbers of synthetic and human goals."""
        query = "SELECT asin, low, high, synthetic, human FROM offers ORDER BY number"
        return self._database.execute(query)

    def nouns(self, product: Product) -> list[str]:
        query = "SELECT nouns FROM nouns WHERE asin = ?"
        nouns: list[str] = json.loads(self._database.execute(query, [product.asin]).fetchone()[0])
        return nouns

    def _product(self, number: int) -> Product:
        query = "SELECT record FROM products WHERE number = ?"
        record = json.loads(self._database.execute(query, [number]).fetchone()[0])
        synthetic, human = record.pop("synthetic"), [Wish(**wish) for wish in record.pop("human")]
        return Product(**record, synthetic=synthetic and Wish(**synthetic), human=human)

    def _search(self, text: str) -> list[int]:
        query = "SELECT number FROM terms WHERE term = ?"
        counts = Counter(terms(text)).items()
        known = {row[0]: n for term, n in counts for row in self._database.execute(query, [term])}
        return self._index.search(known)


def _home(files: Files) -> Path:
    """Changes whenever one of the files does."""
    paths = [files.items, files.instructions, files.human, cache_in(files.items.parent)]
    stamps = [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in paths if p and p.exists()]
    digest = hashlib.sha256(repr((LAYOUT, stamps)).encode()).hexdigest()[:16]
    root = os.environ.get("MAGE_CACHE") or platformdirs.user_cache_path("mage")
    return Path(root, "webshop", digest).absolute()


def _build(files: Files) -> None:
    root = _home(files).parent
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        with contextlib.closing(sqlite3.connect(draft / "products.sqlite")) as database:
            database.executescript(SCHEMA)
            _fill(database, draft, files)
            database.commit()
        try:
            draft.rename(_home(files))
        except OSError:
            if not _home(files).exists():  # Otherwise another process was quicker.
                raise


def _fill(database: sqlite3.Connection, folder: Path, files: Files) -> None:
    index, titles = IndexBuilder(), {}
    for number, product in enumerate(read_products(files)):
        low, high = (*product.prices, None)[:2]
        synthetic = math.prod(map(len, product.options.values())) if product.synthetic else None
        offer = (number, product.asin, low, high, synthetic, len(product.human))
        record = json.dumps(attrs.asdict(product))
        database.execute("INSERT INTO offers VALUES (?, ?, ?, ?, ?, ?)", offer)
        database.execute("INSERT INTO products VALUES (?, ?)", (number, record))
        index.add(product.search_text)
        titles[product.asin] = product.title
    if not titles:
        raise UserError(f"{files.items} holds no list of products")
    nouns = title_nouns(titles, files.items.parent)
    rows = ((asin, json.dumps(nouns[asin])) for asin in sorted(titles))
    database.executemany("INSERT INTO nouns VALUES (?, ?)", rows)
    database.executemany("INSERT INTO terms VALUES (?, ?)", sorted(index.vocabulary.items()))
    index.save(folder, list(titles))
