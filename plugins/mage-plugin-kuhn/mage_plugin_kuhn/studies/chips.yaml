# Eight fresh hands against one opponent, judged by chips.
extends: kuhn
episodes: {attempts: 8}
reflector: history
# Memory shows whether the opponent has ever bet and ever checked, so that prompts repeat.
prompts:
  transcript: >-
    {% for move in ("bets", "checks") if move in steps | map("first") | join ~ observation
    %}Opponent {{ move }}.{% endfor %}
  play: |-
    {{ rules }}
    So far: {% for move in ("bets", "checks") if move in memory | join(attribute="text")
    %}{{ move }}, {% endfor %}now:
    {% for observation, action in steps %}
    {{ observation }} > {{ action }}
    {% endfor %}
    {{ observation }} >{{ " " }}
rollout: {temperature: 1.0}
normalizer: {anchors: within}
optimizer: {learning_rate: 1e-4, warmup: 4, momentum: 0.8, entropy_bonus: 4.0}
train: {steps: 50, groups: 128, group_size: 4, checkpoint_every: 50}
eval: {tasks: 2048, attempts: 8, every: 0, temperature: 0, controls: [no_memory]}
