# The paper's ablation of anchors that pool the attempts.
extends: tictactoe
ablate:
  normalizer.anchors: [across, within]
