# The model's own remarks are its only memory, so it must learn both to write and to read them.
extends: quickstart
model: {train_layers: 15}
reflector: self
rollout: {temperature: 2.0}
optimizer: {learning_rate: 6e-5, entropy_bonus: 0.2}
# Repeated prompts are computed once, so a large step costs little more than a small one.
train: {groups: 60, checkpoint_every: 40}
eval: {every: 0}
