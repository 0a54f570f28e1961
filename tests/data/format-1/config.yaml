plugins: []
method: mage
seed: 0
model:
  path: model
  device: auto
  precision: auto
  thinking: true
  freeze_embeddings: true
  train_layers: null
environment:
  name: rps
  max_turns: 2
population:
- name: rps-favourite
  slip: 0.0
  throw: rock
  weight: 1.0
- name: rps-favourite
  slip: 0.0
  throw: paper
  weight: 1.0
- name: rps-favourite
  slip: 0.0
  throw: scissors
  weight: 1.0
sampler:
  name: weighted
episodes:
  attempts: 3
  retry: same
  stop_on_success: false
rollout:
  actions: legal
  temperature: 4.0
  observations: null
  max_prompt_tokens: 4096
  max_response_tokens: 64
  memory_tokens: 2048
  invalid_penalty: 0.5
  length_penalty: 0.0
prompts:
  play: null
  reflect: null
  transcript: '{{ observation }}'
reflector:
  name: both
shaper:
  name: differential
  step_discount: 0.95
  attempt_discount: 0.6
normalizer:
  name: per-opponent
  step_weight: 1.0
  scale: none
  anchors: across
optimizer:
  name: grpo
  learning_rate: 3e-05
  schedule: constant
  warmup: 3
  momentum: 0.8
  weight_decay: 0.01
  clip: 0.2
  dual_clip: 3.0
  entropy_bonus: 0.3
  kl: 0.0
  gradient_clip: 1.0
  minibatch: null
  epochs: 1
  pack_tokens: null
  max_logprob_gap: 0.5
engine:
  name: local
  cache_gb: null
  max_sequences: 256
train:
  steps: 2
  groups: 1
  group_size: 2
  mix_opponents: false
  checkpoint_every: 20
  keep_checkpoints: 2
eval:
  tasks: 3
  attempts: 3
  split: test
  every: 0
  temperature: 0.7
  top_p: 0.8
  top_k: 20
  suites: {}
