# Pays for partial fits, with an outline in place of each page. Set environment.data.
extends: webshop
environment: {pay: score, show: outline, max_turns: 6}
prompts:
  play: |-
    Instruction: Find me long garden hoses with color: green, and size: 50 ft, and price lower than 40.00 dollars
    Search > search[long garden hoses]
    [b07hq2k9xz] Garden Hose, Long
    [b09f3m1d7c] Hose Reel Cart > click[b07hq2k9xz]
    Choose color, size > click[green]
    Choose size > click[50 ft]
    Ready to buy > click[buy now]

    {{ goal }}
    {% for observation, action in steps %}
    {{ observation }} > {{ action }}
    {% endfor %}
    {{ observation }} >{{ " " }}
reflector: none
rollout: {temperature: 0.6, max_response_tokens: 28}
shaper: {attempt_discount: 0.2}
optimizer: {warmup: 2, momentum: 0.8}
train: {steps: 40, groups: 3, group_size: 4, checkpoint_every: 40}
eval: {tasks: 96, controls: []}
