# Tic-Tac-Toe with the paper's settings, for GPUs.
extends: paper/common
environment: {name: tictactoe, seat: mixed, max_turns: 8}
population:
  - {name: mcts, simulations: 100, weight: 8}
  - {name: random, weight: 2}
  - {name: pattern, order: "402681357"}
  - {name: pattern, order: "026841357"}
  - {name: pattern, order: "135740268"}
  - {name: pattern, order: "048261357"}
  - {name: pattern, order: "246081357"}
  - {name: pattern, order: "862047531"}
rollout: {observations: 2, max_response_tokens: 3072, length_penalty: 2.0}
optimizer: {kl: 0.1}
eval:
  suites:
    mcts-100: {environment.seat: first, population: [{name: mcts, simulations: 100}]}
    mcts-1000: {environment.seat: first, population: [{name: mcts, simulations: 1000}]}
