# ALFWorld with the paper's settings, for GPUs.
extends: paper/common
environment: {name: alfworld, max_turns: 10}
rollout: {max_response_tokens: 1024}
train: {groups: 8}
eval:
  split: valid_seen
  suites:
    unseen: {eval.split: valid_unseen}
