# The methods side by side on the model `tiny`. Each plays 24 attempts in a group.
extends: quickstart
model: {path: tiny}
reflector: self
# A model that reads bytes finds the ones that matter sooner if there are few.
prompts:
  play: "{% for entry in memory %}{{ entry.text.split()[-1][0] }}{% endfor %}>"
  transcript: "{{ observation.split()[-1] }}"
  reflect: "{{ transcript }}?"
rollout: {temperature: 1.0}
optimizer: {entropy_bonus: 0.1}
train: {steps: 30, checkpoint_every: 30}
eval: {tasks: 150, every: 0, controls: [no_memory]}
ablate:
  learner:
    mage: {method: mage}
    lamer: {method: lamer, optimizer.learning_rate: 4e-3}
    gigpo: {method: gigpo}
    grpo: {method: grpo}
    mage-ppo: {method: mage, optimizer: ppo}
