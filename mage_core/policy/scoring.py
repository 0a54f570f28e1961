"""The log-probabilities and entropies of a pack's turns, with gradients."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from mage_core.policy.attention import tree_attention
from mage_core.policy.policy import Policy
from mage_core.policy.softmax import Softmax
from mage_core.policy.tree import Pack

LOGITS_AT_ONCE = 2**26


class Scores(NamedTuple):
    """A value for each unforced response token, turn after turn."""

    logprobs: Tensor
    entropies: Tensor


@attrs.define
class _Fork:
    """One distribution over next tokens, and the sampled tokens that came from it."""

    node: int
    mask: tuple[int, ...] | None
    columns: list[int] = attrs.Factory(list)
    places: list[int] = attrs.Factory(list)


def score(policy: Policy, pack: Pack, temperature: float, recompute: bool = False) -> Scores:
    """With `recompute`, activations are made again in the backward pass instead of being kept."""
    return scores_from(policy, pack, hidden_states(policy, pack, recompute), temperature)


def hidden_states(policy: Policy, pack: Pack, recompute: bool = False) -> Tensor:
    """[nodes, width]: the model's last hidden state at each node of the pack's tree."""
    tree = pack.tree
    attend = tree_attention(tree, policy.device) if policy.shares_prefixes else None
    if attend is None and len(tree.tokens) > tree.depths.max() + 1:
        raise ValueError("this model can't share prefixes, so its packs need a budget of 0")
    return policy.hidden(tree.tokens, tree.depths, attend, recompute, policy.floor.output(tree))


def scores_from(policy: Policy, pack: Pack, hidden: Tensor, temperature: float) -> Scores:
    chunks = list(_chunks(_forks(pack), policy.model.get_output_embeddings().weight.shape))
    nodes = policy.tensor([fork.node for chunk in chunks for fork in chunk])
    states = hidden.index_select(0, nodes).split([len(chunk) for chunk in chunks])
    # A chunk's logits are made again when needed, so only one chunk's are ever in memory.
    parts = [
        checkpoint(_head, policy, state, chunk, temperature, use_reentrant=False)
        if len(chunks) > 1
        else _head(policy, state, chunk, temperature)
        for state, chunk in zip(states, chunks, strict=True)
    ]
    order = policy.tensor([p for chunk in chunks for fork in chunk for p in fork.places]).argsort()
    return Scores(*torch.cat(parts, dim=1)[:, order])


def barriers_from(policy: Policy, pack: Pack, hidden: Tensor, temperature: float) -> Tensor:
    """For each unforced token, KL(uniform || policy) over its listed choices. Free text has 0."""
    forks = _forks(pack)
    barriers = hidden.new_zeros(sum(len(fork.places) for fork in forks), dtype=torch.float32)
    listed = [fork for fork in forks if fork.mask]
    for chunk in _chunks(listed, policy.model.get_output_embeddings().weight.shape):
        states = hidden.index_select(0, policy.tensor([fork.node for fork in chunk]))
        logits = policy.logits(states, [fork.mask for fork in chunk if fork.mask])
        logprobs = (logits / temperature).log_softmax(-1)
        widths = logprobs.isfinite().sum(-1)
        own = -logprobs.nan_to_num(neginf=0).sum(-1) / widths - widths.log()
        places = policy.tensor([place for fork in chunk for place in fork.places])
        barriers = barriers.index_add(0, places, own.index_select(0, _rows(policy, chunk)))
    return barriers


def _forks(pack: Pack) -> list[_Fork]:
    forks: dict[tuple[int, tuple[int, ...] | None], _Fork] = {}
    count = 0
    for turn, path in zip(pack.turns, pack.tree.paths, strict=True):
        response = turn.response
        nodes = path[len(response.prompt_ids) - 1 :].tolist()
        for place in response.unforced:
            mask = response.masks[place] if response.masks else None
            token = response.response_ids[place]
            fork = forks.setdefault((nodes[place], mask), _Fork(nodes[place], mask))
            fork.columns.append(mask.index(token) if mask else token)
            fork.places.append(count)
            count += 1
    return list(forks.values())


def _chunks(forks: Sequence[_Fork], head: torch.Size) -> Iterator[list[_Fork]]:
    vocabulary, width = head
    free = [fork for fork in forks if not fork.mask]
    masked = [fork for fork in forks if fork.mask]
    widest = max((len(fork.mask or ()) for fork in masked), default=1)
    for kind, cost in ((free, vocabulary), (masked, widest * width)):
        size = max(1, LOGITS_AT_ONCE // cost)
        yield from (kind[start : start + size] for start in range(0, len(kind), size))


def _head(policy: Policy, hidden: Tensor, forks: Sequence[_Fork], temperature: float) -> Tensor:
    """[forks, width] -> [2, sampled tokens]: log-probabilities, and entropies."""
    masks = [fork.mask for fork in forks if fork.mask] or None
    rows = _rows(policy, forks)
    columns = policy.tensor([column for fork in forks for column in fork.columns])
    scores: Tensor = Softmax.apply(policy.logits(hidden, masks), rows, columns, temperature)
    return scores


def _rows(policy: Policy, forks: Sequence[_Fork]) -> Tensor:
    """The fork of each sampled token."""
    return policy.tensor([row for row, fork in enumerate(forks) for _ in fork.columns])
