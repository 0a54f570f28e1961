# The paper's ablation of how attempts are rewarded.
extends: tictactoe
ablate:
  shaper: [differential, cumulative, single]
