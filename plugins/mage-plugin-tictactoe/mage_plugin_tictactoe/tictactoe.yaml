# Tic-Tac-Toe against search, chance and fixed patterns, on a CPU.
method: mage
model: {path: HuggingFaceTB/SmolLM2-135M-Instruct, freeze_embeddings: true, train_layers: 15}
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
rollout: {actions: legal, temperature: 1.5}
optimizer: {name: grpo, learning_rate: 6e-5, schedule: linear, momentum: 0.7, entropy_bonus: 0.5}
train: {steps: 40, groups: 4, group_size: 8, checkpoint_every: 20}
eval: {tasks: 256, every: 20}
