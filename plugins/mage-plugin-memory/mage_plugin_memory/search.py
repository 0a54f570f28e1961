"""Finds the texts nearest in meaning to another."""

import functools
from collections.abc import Sequence
from typing import Any

from mage_core import UserError

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def nearest(embedder: str, query: str, texts: Sequence[str], count: int) -> list[int]:
    """Their places, by falling cosine similarity. Of equals, the latest comes first."""
    wanted = _embedding(embedder, query)
    similarity = {text: float(wanted @ _embedding(embedder, text)) for text in set(texts)}
    return sorted(range(len(texts)), key=lambda n: (similarity[texts[n]], n), reverse=True)[:count]


@functools.lru_cache(2**16)
def _embedding(embedder: str, text: str) -> Any:
    """One at a time, so that a text's vector never depends on its batch."""
    return _model(embedder).encode(text, normalize_embeddings=True, show_progress_bar=False)


@functools.cache
def _model(name: str) -> Any:
    import transformers
    from sentence_transformers import SentenceTransformer

    transformers.logging.disable_progress_bar()
    try:
        return SentenceTransformer(name, device="cpu", trust_remote_code=False)
    except Exception as error:  # The hub, safetensors and tokenizers each raise their own kinds.
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"reflector.embedder: can't load {name}: {cause}") from error
