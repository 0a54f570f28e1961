# ALFWorld's household tasks, on a CPU. Needs the games and TextWorld.
method: mage
model: {path: HuggingFaceTB/SmolLM2-135M-Instruct, freeze_embeddings: true, train_layers: 15}
environment: {name: alfworld, max_turns: 10}
rollout: {actions: legal, temperature: 1.5}
optimizer: {name: grpo, learning_rate: 4e-5, entropy_bonus: 0.02, schedule: linear}
train: {steps: 5, groups: 1, group_size: 8}
eval: {tasks: 6, every: 0}
