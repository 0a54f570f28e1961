# Kuhn Poker with the paper's settings, for GPUs.
extends: paper/common
environment: {name: kuhn, seat: mixed, max_turns: 6}
population:
  - {name: kuhn-conservative, weight: 0.3}
  - {name: kuhn-aggressive, weight: 0.3}
  - {name: kuhn-intermediate, weight: 0.4}
rollout: {observations: 2, max_response_tokens: 4096, length_penalty: 2.0}
optimizer: {kl: 0.1}
eval:
  suites:
    cfr: {population: [{name: cfr, greedy: true}]}
