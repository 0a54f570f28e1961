"""WebShop's score for a purchase, with the quirks that published results include."""

import functools
import re
from collections.abc import Iterable, Sequence

from rapidfuzz import fuzz

from mage_plugin_webshop.goals import Goal
from mage_plugin_webshop.products import Product

COLOURS = re.findall(
    r"\w+",
    """
    alabaster apricot aqua ash asphalt azure banana beige black blue blush bordeaux bronze brown
    burgundy camel camo caramel champagne charcoal cheetah chestnut chocolate christmas coffee
    cognac copper coral cranberry cream crystal dark denim eggplant elephant espresso fuchsia
    gold granite grape graphite grass gray green grey heather indigo ivory ivy khaki lavender
    lemon leopard light lilac lime magenta maroon mauve merlot midnight mint mocha multicolor
    mushroom mustard natural navy nude olive orange peach pewter pink plum purple rainbow red
    rose royal rust sand sapphire seashell silver skull slate steel stone stonewash sunflower
    tan taupe teal tiger turquoise violet walnut wheat white wine yellow
    """,
)
Option = str | tuple[str, str]


def score(
    goal: Goal,
    bought: Product,
    price: float,
    chosen: Iterable[str],
    nouns: tuple[list[str], list[str]],
) -> float:
    """From 0 to 1. `nouns` are those of the goal's title, and those of the purchase's."""
    met = _attributes_met(goal, bought) + len(_options_met(goal, chosen)) + (price <= goal.limit)
    share = met / (len(goal.attributes) + len(goal.options) + 1)
    return share * _likeness(goal.product, bought, *nouns)


def winnable(goal: Goal, nouns: list[str]) -> bool:
    """Whether some choice of options on the goal's own product scores 1."""
    product = goal.product
    best: dict[frozenset[int], tuple[str, ...]] = {frozenset(): ()}
    for values in product.options.values():
        meets = {_options_met(goal, [value]): value for value in values}
        best |= {met | more: (*best[met], meets[more]) for met in best for more in meets}
    return score(goal, product, goal.price, best[max(best, key=len)], (nouns, nouns)) == 1


def _attributes_met(goal: Goal, bought: Product) -> int:
    texts = [text.lower() for text in (bought.title, " ".join(bought.bullets), bought.description)]
    return sum(
        any(_alike(wanted, offered) for offered in bought.attributes)
        or any(wanted in text for text in texts)
        for wanted in goal.attributes
    )


def _options_met(goal: Goal, chosen: Iterable[str]) -> frozenset[int]:
    return frozenset(
        number
        for value in chosen
        for number, wanted in enumerate(goal.options)
        if _alike(_as_colour(wanted), _as_colour(value))
    )


@functools.lru_cache(2**16)
def _as_colour(option: Option) -> str:
    """A string is a colour if it contains one, but a pair only if a member equals one."""
    return next((colour for colour in COLOURS if colour in option), str(option))


def _alike(first: str, second: str) -> bool:
    return round(fuzz.token_set_ratio(_plain(first), _plain(second))) > 85


@functools.lru_cache(2**16)
def _plain(text: str) -> str:
    return re.sub(r"\W", " ", re.sub(r"[\x80-\xff]", "", text)).lower().strip()


def _likeness(
    wanted: Product, bought: Product, nouns: Sequence[str], others: Sequence[str]
) -> float:
    shared = len(set(nouns) & set(others)) / len(nouns) if nouns else 0.2
    if shared < 0.1:
        return 0.1 if shared else 0.0
    paths = [{part.strip() for part in p.category.split("\u203a")} for p in (wanted, bought)]
    related = wanted.query == bought.query or len(paths[0] & paths[1]) >= 2
    return 1.0 if related or shared > 0.2 else 0.5
