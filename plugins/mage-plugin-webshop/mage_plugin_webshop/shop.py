"""One visit to the shop: its pages as text, and what each action does to them."""

import json
import re

import attrs

from mage_core import Observation
from mage_plugin_webshop.catalogue import Catalogue
from mage_plugin_webshop.goals import Goal, Goals
from mage_plugin_webshop.products import Product
from mage_plugin_webshop.score import score

SEPARATOR = " [SEP] "
PER_PAGE = 10
OUTLINED_RESULTS, OUTLINED_WORDS = 3, 4
WIN_REWARD = 10.0
DETAILS = ("Description", "Features", "Reviews")
REMARKS = ("buy another product", "choose other options", "buy sooner")
RECEIPT = (
    "Thank you for shopping with us!|Your code:|None|(Paste it in your MTurk interface.)|"
    "Purchased|asin|{asin}|options|{options}|attrs|None|category|None|query|None|"
    "product category|None|Target|asin|options|attrs|price upper|instuction text|category|"
    "product category|query|Goal|None|Reward|Your score (min 0.0, max 1.0)|{score}|"
    "Reward Details|None"
).replace("|", SEPARATOR)


@attrs.frozen
class Place:
    """Where the shopper is. Each field is set only if those above it are."""

    query: str | None = None
    page: int = 1
    product: int | None = None
    chosen: tuple[tuple[str, str], ...] = ()
    detail: str | None = None
    bought: bool = False


@attrs.define
class Visit:
    catalogue: Catalogue
    goals: Goals
    goal: Goal
    winnable: bool
    pay: str = "success"
    show: str = "page"
    place: Place = Place()
    refused: bool = False

    def observe(self) -> Observation:
        place, earned = self.place, 0.0
        pieces, links = self._page()
        if place.bought:
            text, earned = self._receipt()
            brief = f"You bought it. Score: {earned:.2f}"
        else:
            heading = ["WebShop"] * (place.query is None) + ["Instruction:", self.goal.text.strip()]
            text = SEPARATOR.join(heading + pieces)
            brief = self._outline(links) if self.show == "outline" else "\n".join(pieces)
        return Observation(
            text,
            None
            if place.query is None
            else tuple(f"click[{link}]" for link in links if "\n" not in link),
            anchor=repr(attrs.astuple(place)),
            reward=WIN_REWARD * (earned if self.pay == "score" else earned == 1),
            done=place.bought,
            success=earned == 1,
            invalid=self.refused,
            remarks=REMARKS,
            goal=f"Instruction: {self.goal.text}",
            brief="That action does nothing here.\n" * self.refused + brief,
            form="search[...]" if place.query is None else None,
            winnable=self.winnable,
            measures={"score": earned},
        )

    def step(self, action: str) -> None:
        # The name runs to the last [ that has anything between it and the last ].
        head = action.partition("\n")[0].rpartition("]")[0]
        name, _, argument = head[:-1].rpartition("[")
        argument = (argument + head[-1:]).lower()
        following = None
        if name == "search":
            following = Place(argument)
        elif name == "click":
            following = self._page()[1].get(argument)
        self.place, self.refused = following or self.place, following is None

    def _page(self) -> tuple[list[str], dict[str, Place]]:
        """The visible strings after the instruction, and where each link leads."""
        place = self.place
        if place.query is None or place.bought:
            return ["Search"], {}
        if place.product is None:
            pieces, links = self._results(place.query)
        elif place.detail:
            pieces, links = self._detail(self.catalogue.product(place.product))
        else:
            pieces, links = self._item(self.catalogue.product(place.product))
        stripped = [piece.strip() for piece in pieces]
        return ["Back to Search", *stripped], {"back to search": Place()} | links

    def _outline(self, links: dict[str, Place]) -> str:
        place = self.place
        if place.query is None or place.detail:
            return place.detail or "Search"
        if place.product is not None:
            names = self.catalogue.product(place.product).option_names.values()
            left = dict.fromkeys(name for name in names if name not in dict(place.chosen))
            return f"Choose {', '.join(left)}" if left else "Ready to buy"
        hits = [(link, to.product) for link, to in links.items() if to.product is not None]
        lines = (
            " ".join([f"[{link}]", *self.catalogue.product(number).title.split()[:OUTLINED_WORDS]])
            for link, number in hits[:OUTLINED_RESULTS]
        )
        return "\n".join(lines) or "No results"

    def _results(self, query: str) -> tuple[list[str], dict[str, Place]]:
        page, hits = self.place.page, self.catalogue.search(query)
        buttons = {"< Prev": page - 1, "Next >": page + 1} if page > 1 else {"Next >": 2}
        pieces = [f"Page {page} (Total results: {len(hits)})", *buttons]
        links = {button.lower(): Place(query, to) for button, to in buttons.items()}
        for number in hits[(page - 1) * PER_PAGE : page * PER_PAGE]:
            product = self.catalogue.product(number)
            pieces += [product.asin, product.title, product.price_text]
            links[product.asin.lower()] = Place(query, page, number)
        return pieces, links

    def _item(self, product: Product) -> tuple[list[str], dict[str, Place]]:
        place = self.place
        options = [piece for name, values in product.options.items() for piece in (name, *values)]
        facts = [product.title, f"Price: {product.price_text}", "Rating: N.A."]
        links = {"< prev": Place(place.query, place.page)}
        links |= {detail.lower(): attrs.evolve(place, detail=detail) for detail in DETAILS}
        links["buy now"] = attrs.evolve(place, bought=True)
        for value, name in product.option_names.items():
            chosen = tuple(sorted((dict(place.chosen) | {name: value}).items()))
            links[value] = Place(place.query, place.page, place.product, chosen)
        return ["< Prev", *filter(None, options), *facts, *DETAILS, "Buy Now"], links

    def _detail(self, product: Product) -> tuple[list[str], dict[str, Place]]:
        texts = {"Description": filter(None, [product.description]), "Features": product.bullets}
        pieces = ["< Prev", *texts.get(self.place.detail or "", ())]
        return pieces, {"< prev": attrs.evolve(self.place, detail=None)}

    def _receipt(self) -> tuple[str, float]:
        number, chosen = self.place.product, dict(self.place.chosen)
        assert number is not None
        product = self.catalogue.product(number)
        nouns = self.catalogue.nouns(self.goal.product), self.catalogue.nouns(product)
        earned = score(self.goal, product, self.goals.prices[number], chosen.values(), nouns)
        options = re.sub("[<>&']", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(chosen))
        return RECEIPT.format(asin=product.asin, options=options, score=earned), earned
