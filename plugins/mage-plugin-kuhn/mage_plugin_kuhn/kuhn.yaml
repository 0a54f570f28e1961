# Kuhn Poker against three kinds of player, with a fresh deal for each attempt, on a CPU.
method: mage
model: {path: HuggingFaceTB/SmolLM2-135M-Instruct, freeze_embeddings: true, train_layers: 15}
environment: {name: kuhn, seat: mixed}
population:
  - {name: kuhn-conservative, weight: 0.3}
  - {name: kuhn-aggressive, weight: 0.3}
  - {name: kuhn-intermediate, weight: 0.4}
episodes: {attempts: 3, retry: fresh, stop_on_success: false}
rollout: {actions: legal, temperature: 2.0}
optimizer:
  name: grpo
  learning_rate: 5e-5
  schedule: linear
  momentum: 0.7
  # Without these two, a few lucky deals can settle it on always betting before it has tried folding.
  warmup: 8
  entropy_bonus: 2.5
train: {steps: 50, groups: 16, group_size: 8, checkpoint_every: 20}
eval: {tasks: 2048, every: 20}
