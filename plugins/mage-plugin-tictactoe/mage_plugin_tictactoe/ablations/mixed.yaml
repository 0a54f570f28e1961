# The paper's ablation of opponents that are mixed within a group.
extends: tictactoe
ablate:
  groups:
    one-opponent: {train.mix_opponents: false}
    mixed-normalized-apart: {train.mix_opponents: true, normalizer: per-opponent}
    mixed-normalized-together: {train.mix_opponents: true, normalizer: per-group}
