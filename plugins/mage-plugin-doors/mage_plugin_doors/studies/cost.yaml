# At what price each shaper stops looking. It is the paper's ablation of shapers too.
extends: doors
ablate:
  shaper: [differential, cumulative, single]
  environment.cost: [0.1, 0.2, 0.3, 0.4, 0.5]
