# The first seat with a hint at the opening, against settling on the centre.
extends: tictactoe/first-seat
seed: 20
prompts:
  play: |-
    {{ rules }}
    {% for observation, action in steps %}{{ observation }}{{ action }}{% else
    %}{% for entry in memory[-1:] %}{{ entry.text }}
    {% endfor %}Best opening: X8
    {% endfor %}{{ observation }}
