# Tic-Tac-Toe against search, chance and fixed patterns, on a CPU.
method: mage
model: {path: HuggingFaceTB/SmolLM2-135M-Instruct, freeze_embeddings: true}
environment: {name: tictactoe, seat: mixed, show: moves}
population:
  - {name: mcts, simulations: 100, weight: 8}
  - {name: random, weight: 2}
  - {name: pattern, order: "402681357"}
  - {name: pattern, order: "026841357"}
  - {name: pattern, order: "135740268"}
  - {name: pattern, order: "048261357"}
  - {name: pattern, order: "246081357"}
  - {name: pattern, order: "862047531"}
rollout: {actions: legal}
optimizer: {name: grpo, learning_rate: 2e-5, entropy_bonus: 0.05, schedule: linear}
train: {steps: 30, groups: 8, group_size: 8}
eval: {tasks: 128, every: 0}
