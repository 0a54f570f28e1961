# Haggling over a price against firm and soft sellers, on a CPU.
method: mage
model: {path: HuggingFaceTB/SmolLM2-135M-Instruct, freeze_embeddings: true, train_layers: 15}
environment: negotiation
population:
  - {name: haggler, label: firm, concession: 0.1}
  - {name: haggler, label: soft, concession: 0.6}
reflector: history
rollout: {actions: legal, max_response_tokens: 4}
optimizer: {name: grpo, learning_rate: 4e-5, warmup: 2, entropy_bonus: 0.002}
train: {steps: 10, groups: 2, group_size: 6}
eval: {tasks: 16, every: 0}
