# Kuhn Poker against three kinds of player, with a fresh deal for each attempt, on a CPU.
method: mage
model: {path: HuggingFaceTB/SmolLM2-135M-Instruct, freeze_embeddings: true}
environment: {name: kuhn, seat: mixed}
population:
  - {name: kuhn-conservative, weight: 0.3}
  - {name: kuhn-aggressive, weight: 0.3}
  - {name: kuhn-intermediate, weight: 0.4}
episodes: {attempts: 3, retry: fresh, stop_on_success: false}
rollout: {actions: legal}
optimizer: {name: grpo, learning_rate: 2e-5, entropy_bonus: 0.05, schedule: linear}
train: {steps: 40, groups: 12, group_size: 8}
eval: {tasks: 1024, every: 0}
