# Each turn has a prompt of its own and a long answer, so a prefix tree saves next to nothing.
plugins: [./unshared.py]
environment: essay
prompts: {play: "{{ observation }}"}
episodes: {attempts: 1}
rollout: {actions: text, max_response_tokens: 256}
train: {groups: 8, group_size: 1}
