# The paper's ablation of whom the agent trains against.
extends: tictactoe
eval:
  suites:
    # The cells' own populations differ, so compare them here.
    mcts-100: {environment.seat: first, population: [{name: mcts, simulations: 100}]}
ablate:
  opponents:
    mcts-alone:
      population: [{name: mcts, simulations: 100}]
    balanced: {}
    mostly-patterns:
      population:
        - {name: mcts, simulations: 100, weight: 2}
        - {name: random, weight: 2}
        - {name: pattern, order: "402681357"}
        - {name: pattern, order: "026841357"}
        - {name: pattern, order: "135740268"}
        - {name: pattern, order: "048261357"}
        - {name: pattern, order: "246081357"}
        - {name: pattern, order: "862047531"}
