# The model `tiny` learns from scratch to look first, and then to open the right door.
method: mage
model: {path: tiny}
environment: {name: doors, cost: 0.1}
population:
  - {name: keeper, door: A}
  - {name: keeper, door: B}
  - {name: keeper, door: C}
  - {name: keeper, door: D}
  - {name: keeper, door: E}
episodes: {attempts: 3, stop_on_success: false}
# A model that reads bytes finds the one that matters sooner if there are few.
prompts:
  play: "{% for entry in memory %}{{ entry.text }}{% endfor %}>"
  transcript: "{{ observation }}"
  reflect: "{% for entry in memory %}{{ entry.text }}{% endfor %}{{ transcript }}?"
reflector: history
# Looking pays only once its answer is used, so it must be tried until then.
optimizer: {name: grpo, learning_rate: 2e-3, entropy_bonus: 0.5, final_entropy_bonus: 0.05}
train: {steps: 50, groups: 10, group_size: 8, checkpoint_every: 100}
eval: {tasks: 100, every: 0, temperature: 0, controls: [no_memory]}
