# The paper's ablations, one change at a time.
extends: doors
environment: {cost: 0.15}
eval:
  suites:
    # The cells' own populations differ, so compare them here.
    balanced:
      population:
        - {name: keeper, door: A}
        - {name: keeper, door: B}
        - {name: keeper, door: C}
        - {name: keeper, door: D}
        - {name: keeper, door: E}
ablate:
  change:
    none: {}
    cumulative: {shaper: cumulative}
    single: {shaper: single}
    one-opponent:
      population: [{name: keeper, door: A}]
    skewed:
      population:
        - {name: keeper, door: A, weight: 6}
        - {name: keeper, door: B}
        - {name: keeper, door: C}
        - {name: keeper, door: D}
        - {name: keeper, door: E}
    mixed-normalized-apart: {train.mix_opponents: true}
    mixed-normalized-together: {train.mix_opponents: true, normalizer: per-group}
    anchors-within: {normalizer.anchors: within}
