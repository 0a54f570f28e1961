# WebShop on a CPU: a demo catalogue, or the real one with environment.data.
method: mage
model: {path: HuggingFaceTB/SmolLM2-135M-Instruct, freeze_embeddings: true, train_layers: 15}
environment: {name: webshop, max_turns: 12}
rollout: {actions: legal, max_prompt_tokens: 8000, max_response_tokens: 12}
optimizer: {name: grpo, learning_rate: 4e-5, entropy_bonus: 0.02, schedule: linear}
train: {steps: 6, groups: 1, group_size: 4}
eval: {tasks: 4, every: 0}
