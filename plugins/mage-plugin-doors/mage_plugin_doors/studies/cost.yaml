# At what price each shaper stops looking.
extends: doors
ablate:
  shaper: [differential, cumulative]
  environment.cost: [0.1, 0.2, 0.25, 0.3, 0.4]
