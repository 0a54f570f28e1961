# Two keepers pay a hundred times as much as the other three.
extends: doors
population:
  - {name: keeper, door: A, prize: 100}
  - {name: keeper, door: B, prize: 100}
  - {name: keeper, door: C}
  - {name: keeper, door: D}
  - {name: keeper, door: E}
ablate:
  normalizer: [per-opponent, batch]
  normalizer.scale: [none, std]
