# Sokoban in generated rooms with two boxes, on a CPU.
method: mage
model: {path: HuggingFaceTB/SmolLM2-135M-Instruct, freeze_embeddings: true, train_layers: 15}
environment: {name: sokoban, size: 6, boxes: 2}
rollout: {actions: legal, temperature: 1.5}
optimizer: {name: grpo, learning_rate: 4e-5, entropy_bonus: 0.02, schedule: linear}
train: {steps: 8, groups: 2, group_size: 4}
eval: {tasks: 8, every: 0}
