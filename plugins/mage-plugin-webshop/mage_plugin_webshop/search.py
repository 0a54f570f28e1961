"""Lucene's BM25, on arrays that stay on the disk."""

from array import array
from collections import Counter
from pathlib import Path

import numpy as np

from mage_plugin_webshop.words import terms

K1, B = 0.9, 0.4
MAX_HITS = 50


class IndexBuilder:
    def __init__(self) -> None:
        self.vocabulary: dict[str, int] = {}
        self._terms, self._counts = array("i"), array("f")
        self._starts, self._lengths = array("q", [0]), array("q")

    def add(self, text: str) -> None:
        counts, vocabulary = Counter(terms(text)), self.vocabulary
        self._terms.extend([vocabulary.setdefault(term, len(vocabulary)) for term in counts])
        self._counts.extend(counts.values())
        self._starts.append(len(self._terms))
        self._lengths.append(counts.total())

    def save(self, folder: Path, asins: list[str]) -> None:
        import scipy.sparse

        lengths, starts = np.asarray(self._lengths), np.asarray(self._starts)
        stored = np.array([_as_stored(length) for length in self._lengths])
        norms = (K1 * (1 - B + B * stored / lengths.mean())).astype(np.float32)
        weights = np.asarray(self._counts)
        for first in range(0, len(norms), 10_000):  # In parts, to need no second copy.
            edges = starts[first : first + 10_001]
            part = weights[edges[0] : edges[-1]]
            part /= part + np.repeat(norms[first : first + 10_000], np.diff(edges))
        by_term = scipy.sparse.csr_matrix((weights, np.asarray(self._terms), starts)).tocsc()
        np.save(folder / "starts.npy", by_term.indptr)
        np.save(folder / "products.npy", by_term.indices)
        np.save(folder / "weights.npy", by_term.data)
        np.save(folder / "ranks.npy", np.argsort(np.argsort(asins)))


class Index:
    def __init__(self, folder: Path) -> None:
        self._starts, self._products, self._weights, self._ranks = (
            np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
            for name in ("starts", "products", "weights", "ranks")
        )

    def search(self, query: dict[int, int]) -> list[int]:
        """The best products for these terms and their counts, with ties in the order of ASINs."""
        total = len(self._ranks)
        scores = np.zeros(total)
        for term, count in query.items():
            start, end = self._starts[term : term + 2].tolist()
            rarity = np.log1p((total - (end - start) + 0.5) / (end - start + 0.5))
            scores[self._products[start:end]] += count * rarity * self._weights[start:end]
        cutoff = np.partition(scores, -MAX_HITS)[-MAX_HITS] if total > MAX_HITS else 0
        hits = np.flatnonzero((scores > 0) & (scores >= cutoff))
        best: list[int] = hits[np.lexsort((self._ranks[hits], -scores[hits]))][:MAX_HITS].tolist()
        return best


def _as_stored(length: int) -> int:
    """Lucene keeps a length in one byte: beyond 24, only the four highest bits of the rest."""
    rest = max(0, length - 24)
    return length - rest % (1 << max(0, rest.bit_length() - 4))
