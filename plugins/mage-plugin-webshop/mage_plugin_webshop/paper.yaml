# WebShop with the paper's settings, for GPUs. Set environment.data to the official files.
extends: paper/common
environment: {name: webshop, split: paper, goal_seed: 0, max_turns: 12}
rollout: {observations: 5, max_prompt_tokens: 8192, max_response_tokens: 1024}
train: {groups: 8}
eval:
  suites:
    # The authors test on another shuffle, in which most test goals are training goals.
    reshuffled: {environment.goal_seed: 1000}
