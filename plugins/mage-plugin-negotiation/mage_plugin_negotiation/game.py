"""The game. The agent buys, the opponent sells, and each knows only its own worth of the thing."""

import random
import re

import attrs
from attrs.validators import ge, le

from mage_core import GameView, Observation, numbered_tasks

HIGHEST = 100
THINGS = ("lamp", "bicycle", "guitar", "coat", "desk", "camera")
NUMBER = re.compile(r"(?<![\d.,])-?\d++(?:[.,]\d++)?")
DECISION = re.compile(r"\W*(accept|leave)\b", re.I)


@attrs.frozen
class Negotiation:
    """Haggle over a price in free text. The reward is what the buyer saves, over 100."""

    rounds: int = attrs.field(default=3, validator=ge(1))
    """Offers that the buyer may make."""
    delay_cost: float = attrs.field(default=0.01, validator=[ge(0), le(1)])
    """Of each offer that the seller turns down."""
    max_turns: int = attrs.field(
        default=attrs.Factory(lambda self: self.rounds + 2, takes_self=True), validator=ge(1)
    )
    """Invalid ones included. By default, two more than `rounds`."""

    rules = (
        "A buyer and a seller haggle. The first number in a message is its price, from 0 to 100. "
        "Naming the other's price, or starting with 'accept', closes the deal, and 'leave' ends it."
    )

    @property
    def worst_reward(self) -> float:
        return -0.4 - self.rounds * self.delay_cost

    def tasks(self, split: str) -> range:
        return numbered_tasks(split)

    def start(self, task: str, rng: random.Random) -> "Bargain":
        return Bargain(self, rng.choice(THINGS), rng.randint(60, 90), rng.randint(10, 40))


@attrs.frozen(kw_only=True)
class SellerView(GameView):
    """What a scripted seller would otherwise have to read out of the text."""

    cost: int
    ask: float
    bid: float | None


@attrs.define
class Bargain:
    options: Negotiation
    thing: str
    value: int
    cost: int
    ask: float = HIGHEST
    bid: float | None = None
    said: tuple[str, ...] = ()
    """The seller speaks first."""
    price: float | None = None
    over: bool = False
    refused: bool = False

    def observe(self) -> Observation:
        goal = f"You are the buyer of a {self.thing} that is worth {self.value} to you."
        offers = len(self.said) // 2
        if not self.over:
            text = "Name a price from 0 to 100." if self.refused else f"Seller: {self.said[-1]}"
            anchor = f"{offers} {self.ask:g}"
            return Observation(
                text, None, anchor, success=None, invalid=self.refused, goal=goal, form="offer ..."
            )
        dealt = self.price is not None
        saved = (self.value - self.price) / HIGHEST if self.price is not None else 0.0
        turned_down = offers - (dealt or len(self.said) % 2 == 0)
        return Observation(
            f"Sold at {self.price:g}." if dealt else "No deal.",
            (),
            reward=saved - turned_down * self.options.delay_cost,
            done=True,
            success=None,
            goal=goal,
            measures={"deal": float(dealt)},
        )

    def step(self, action: str) -> None:
        decision, price = _read(action)
        self.refused = decision is None and price is None
        if self.refused:
            return
        self.said += (action,)
        if decision == "accept" or (price is not None and price >= self.ask):
            self.price = self.ask
        self.bid, self.over = price, decision == "leave" or self.price is not None

    def view(self) -> SellerView:
        talk = [f"{('You', 'Buyer')[n % 2]}: {line}" for n, line in enumerate(self.said)]
        brief = f"You are the seller of a {self.thing} that cost you {self.cost}."
        return SellerView(
            text="\n".join([brief, *talk]),
            to_move=not self.over and len(self.said) % 2 == 0,
            own_moves=self.said[::2],
            agent_moves=self.said[1::2],
            reward=(self.price - self.cost) / HIGHEST if self.price is not None else 0.0,
            cost=self.cost,
            ask=self.ask,
            bid=self.bid,
        )

    def reply(self, action: str) -> None:
        """A seller who names no price stands by the last one."""
        decision, price = _read(action)
        self.ask = self.ask if price is None else price
        self.said += (action if price is not None else f"{action} (asks {self.ask:g})".strip(),)
        if self.bid is not None and (decision == "accept" or self.ask <= self.bid):
            self.price = self.bid
        out_of_rounds = len(self.said) > 2 * self.options.rounds
        self.over = decision == "leave" or self.price is not None or out_of_rounds


def _read(message: str) -> tuple[str | None, float | None]:
    """A decision, or else a price, if the message holds either."""
    if decision := DECISION.match(message.removeprefix("offer ")):
        return decision[1].lower(), None
    found = NUMBER.search(message)
    price = float(found[0].replace(",", ".")) if found else None
    return None, price if price is not None and 0 <= price <= HIGHEST else None
