# Sokoban with the paper's settings, for GPUs.
extends: paper/common
environment: {name: sokoban, size: 6, boxes: 2, min_moves: 5, max_moves: 21, max_turns: 7}
rollout: {observations: 2, max_response_tokens: 4096, length_penalty: 1.0}
train: {steps: 300}
eval:
  suites:
    one-box: {environment.boxes: 1}
    three-boxes: {environment.boxes: 3}
