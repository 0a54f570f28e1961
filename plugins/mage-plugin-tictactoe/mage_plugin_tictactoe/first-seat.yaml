# The paper's evaluation, trained for directly: the first seat against MCTS.
extends: tictactoe
# Lower seeds were seen in tuning.
seed: 10
model: {train_layers: 12}
# At a loss's full price, it settles on the first line that is sure to draw.
environment: {seat: first, loss: 0.4}
population: [{name: mcts, simulations: 100}]
# Four tokens a move. Only the opening sees the latest remark, so that attempts share their lines.
prompts:
  play: |-
    {{ rules }}
    {% for observation, action in steps %}{{ observation }}{{ action }}{% else
    %}{% for entry in memory[-1:] %}{{ entry.text }}
    {% endfor %}{% endfor %}{{ observation }}
  transcript: "{{ observation.split()[-1] }}"
  reflect: "{{ rules }}\n{{ transcript }}: "
rollout: {temperature: 1.0}
shaper: {attempt_discount: 0.2}
normalizer: {step_weight: 4}
optimizer:
  learning_rate: 1e-4
  warmup: 4
  momentum: 0.8
  entropy_bonus: 0
  # It rises, so that lines which are still lost are explored once the won ones are learned.
  barrier: 0.4
  final_barrier: 4
train: {steps: 130, groups: 1, group_size: 48, checkpoint_every: 130}
eval:
  tasks: 384
  every: 0
  controls: []
  suites:
    mcts-1000: {population: [{name: mcts, simulations: 1000}]}
