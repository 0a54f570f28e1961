"""The frozen lowest layers, whose output the update takes from the rollout that computed it."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import attrs
from torch import Tensor, nn

from mage_core.policy.tree import PrefixTree


@attrs.define(eq=False)
class Floor:
    height: int = 0
    """The number of layers. With 0, nothing is kept."""
    _slots: Mapping[tuple[int, int], int] = attrs.Factory(dict)
    _states: Tensor | None = None

    def keep(self, slots: Mapping[tuple[int, int], int], states: Tensor | None) -> None:
        """Takes a `PrefixCache`'s tree of slots, and the floor's output in each slot."""
        self._slots, self._states = slots, states

    def output(self, tree: PrefixTree) -> Tensor | None:
        """[1, nodes, width], unless the rollout left any node out."""
        path: list[int] = []
        found = []
        for token, depth in zip(tree.tokens.tolist(), tree.depths.tolist(), strict=True):
            slot = self._slots.get((path[depth - 1] if depth else -1, token))
            if slot is None:
                return None
            path[depth:] = [slot]
            found.append(slot)
        return None if self._states is None else self._states[found][None]


@contextlib.contextmanager
def recorded(layers: Sequence[nn.Module]) -> Iterator[list[Tensor]]:
    """Collects what the last of the layers returns."""
    outputs: list[Tensor] = []
    with contextlib.ExitStack() as stack:
        for layer in layers[-1:]:
            stack.enter_context(layer.register_forward_hook(lambda *io: outputs.append(io[-1])))
        yield outputs
