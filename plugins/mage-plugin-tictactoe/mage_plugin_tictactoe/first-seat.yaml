# The paper's evaluation, trained for directly: the first seat against MCTS.
extends: tictactoe
model: {train_layers: 12}
# At a loss's full price, it settles on the first line that is sure to draw.
environment: {seat: first, loss: 0.35}
population: [{name: mcts, simulations: 100}]
# Four tokens a move, and only the latest remark.
prompts:
  play: |-
    {{ rules }}
    {% for entry in memory[-1:] %}{{ entry.text }}
    {% endfor %}{% for observation, action in steps %}{{ observation }}{{ action }}{% endfor %}{{ observation }}
  transcript: "{{ observation.split()[-1] }}"
  reflect: "{{ rules }}\n{{ transcript }}: "
rollout: {temperature: 1.0}
normalizer: {step_weight: 4}
optimizer:
  learning_rate: 1e-4
  warmup: 4
  momentum: 0.8
  # It rises, so that lines which are still lost are explored once the won ones are learned.
  entropy_bonus: 0.7
  final_entropy_bonus: 1.8
train: {steps: 110, groups: 1, group_size: 32, checkpoint_every: 110}
eval:
  tasks: 384
  every: 0
  controls: []
  suites:
    mcts-1000: {population: [{name: mcts, simulations: 1000}]}
