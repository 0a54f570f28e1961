extends: tictactoe
model: {train_layers: 8}
environment: {seat: first}
population: [{name: mcts, simulations: 100}]
prompts:
  play: "{{ rules }}\n{% for e in memory[-1:] %}{{ e.text }}\n{% endfor %}{% for o, a in steps %}{{ o }}{{ a }}{% endfor %}{{ observation }}"
  transcript: "{{ observation.split()[-1] }}"
  reflect: "{{ rules }}\n{{ transcript }}: "
rollout: {temperature: 1.0}
optimizer: {learning_rate: 1.5e-4, warmup: 4, entropy_bonus: 2.0, momentum: 0.8}
train: {steps: 100, groups: 1, group_size: 48, checkpoint_every: 200}
eval: {tasks: 256, every: 25, controls: []}
