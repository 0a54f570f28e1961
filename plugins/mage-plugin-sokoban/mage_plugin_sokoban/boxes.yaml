# Trains on two boxes, and tests on one, two and three. The model sees only along its row and column.
extends: sokoban
model: {train_layers: 12}
environment: {show: sight, moves_per_turn: 1, max_turns: 21}
# No earlier turn is shown, so that prompts repeat from room to room. Two examples lead.
prompts:
  play: |-
    Push a box to a target.
    floor up, box target left > left
    back down, floor floor right > right
    {% for entry in memory[-1:] if not steps %}{{ entry.text }}
    {% endfor %}{{ observation.splitlines()[0] }} >{{ " " }}
  transcript: "{{ steps[0].action }}"
  reflect: "Starting with {{ transcript }} failed. Next, "
rollout: {temperature: 1.0}
shaper: {attempt_discount: 0.2}
normalizer: {step_weight: 2}
optimizer: {learning_rate: 1.5e-4, warmup: 4, momentum: 0.8, entropy_bonus: 0, barrier: 0.15}
train: {steps: 90, groups: 6, group_size: 16, checkpoint_every: 90}
eval:
  tasks: 192
  temperature: 1.0
  top_p: 1.0
  controls: []
  suites:
    one-box: {environment.boxes: 1}
    three-boxes: {environment.boxes: 3}
