# Rock-paper-scissors against hidden favourite throws, in a few minutes on a CPU.
method: mage
model: {path: HuggingFaceTB/SmolLM2-135M-Instruct, freeze_embeddings: true}
environment: rps
population:
  - {name: rps-favourite, throw: rock}
  - {name: rps-favourite, throw: paper}
  - {name: rps-favourite, throw: scissors}
episodes: {attempts: 3, stop_on_success: false}
# After seeing rock, the starting model all but always says rock. Heat makes it try paper.
rollout: {actions: legal, temperature: 4.0}
# Without the agent's own throw, more meta-episodes share a prompt.
prompts: {transcript: "{{ observation }}"}
reflector: both
optimizer: {name: grpo, learning_rate: 3e-5, warmup: 3, momentum: 0.8, entropy_bonus: 0.3}
train: {steps: 40, groups: 12, group_size: 8, checkpoint_every: 20}
eval: {tasks: 384, every: 10}
