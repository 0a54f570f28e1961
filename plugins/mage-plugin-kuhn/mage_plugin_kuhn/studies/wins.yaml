# The paper's protocol: the same deal again until the first win, judged by the share that is won.
extends: kuhn
# Lower seeds were seen in tuning.
seed: 10
# When lost chips count, it learns to fold, and gives up wins.
environment: {loss: 0}
episodes: {retry: same, stop_on_success: true}
rollout: {temperature: 1.0}
optimizer: {warmup: 2, entropy_bonus: 0.001}
train: {steps: 12, groups: 32, checkpoint_every: 12}
eval:
  tasks: 4000
  every: 0
  controls: []
  suites:
    first: {environment.seat: first, population: &all [kuhn-conservative, kuhn-aggressive, kuhn-intermediate, {name: cfr, greedy: true}]}
    second: {environment.seat: second, population: *all}
