"""The goals and hidden prices of one seed. The order of the random draws is WebShop's."""

import bisect
import random
import zlib
from array import array
from collections.abc import Sequence

import attrs
import numpy as np

from mage_plugin_webshop.catalogue import Catalogue
from mage_plugin_webshop.products import Product

LIMITS = range(10, 1000, 10)
NO_LIMIT = 1_000_000
TEST_ONE_IN = 5


@attrs.frozen
class Goal:
    product: Product
    price: float
    """The hidden price of that product."""
    text: str
    attributes: list[str]
    options: Sequence[str | tuple[str, str]]
    """A person's words, or a synthetic goal's names and values."""
    limit: float


class Goals:
    """Keeps a few numbers for each goal, and words one when it is asked for."""

    def __init__(self, catalogue: Catalogue, human: bool, seed: int) -> None:
        self._catalogue, self._human = catalogue, human
        rng = random.Random(seed)
        if seed == 0:
            # The original's first shop in a process loses a draw to an import after its seeding.
            # In the recordings that shop has seed 0, and its goals are the ones to equal.
            rng.getrandbits(32)
        self.prices = array("d")
        for _, low, high, _, _ in catalogue.offers():
            self.prices.append(low if high is None else rng.uniform(low, high))

        # A run is the goals of one product that share a limit.
        self._runs: list[tuple[int, int, int]] = []
        self._starts, held_out = [0], []
        for number, (asin, _, _, synthetic, written) in enumerate(catalogue.offers()):
            sizes = [1] * written if human else [] if synthetic is None else [synthetic]
            for wish, size in enumerate(sizes):
                above = LIMITS[bisect.bisect(LIMITS, self.prices[number]) :][:4]
                limit = max(rng.sample(above, 2)) if len(above) >= 2 else NO_LIMIT
                self._runs.append((number, wish, limit))
                self._starts.append(self._starts[-1] + size)
                held_out.append(zlib.crc32(asin.encode()) % TEST_ONE_IN == 0)

        self._order = array("i", range(self._starts[-1]))
        random.Random(seed).shuffle(self._order)
        self._held_out = np.repeat(np.array(held_out, bool), np.diff(self._starts))[self._order]

    def __len__(self) -> int:
        return len(self._order)

    def by_product(self, held_out: bool) -> Sequence[int]:
        """The goals of one side of a split that is the same for every seed."""
        return array("q", np.flatnonzero(self._held_out == held_out).astype(np.int64).tobytes())

    def __getitem__(self, index: int) -> Goal:
        run = bisect.bisect(self._starts, self._order[index]) - 1
        number, which, limit = self._runs[run]
        product = self._catalogue.product(number)
        wish = product.human[which] if self._human else product.synthetic
        assert wish
        pairs = [] if self._human else _combination(product, self._order[index] - self._starts[run])
        text = wish.text
        if pairs:
            text += " with " + ", and ".join(f"{name}: {value}" for name, value in pairs)
        if limit != NO_LIMIT:
            text += f", and price lower than {limit:.2f} dollars"
        options = pairs or wish.options
        return Goal(product, self.prices[number], text, wish.attributes, options, limit)


def _combination(product: Product, number: int) -> list[tuple[str, str]]:
    """The last name in the alphabet varies fastest."""
    pairs = []
    for name in sorted(product.options, reverse=True):
        number, place = divmod(number, len(product.options[name]))
        pairs.append((name, product.options[name][place]))
    return pairs[::-1]
