# The two types of task in which one thing is fetched, with an outline in place of the game's text.
extends: alfworld
environment: {task_types: [pick, look], show: outline, find_reward: 3}
# No earlier turn is shown, so that prompts repeat. An example leads.
prompts:
  play: |-
    Your task is to: put a mug in shelf.
    Can: take pen, take book. > go to desk 1
    Can: take fork, take mug. > take mug 1 from desk 1
    Holding mug. Can: move mug to desk. > go to shelf 1
    Holding mug. Can: move mug to shelf. > move mug 1 to shelf 1

    {{ goal }}
    {{ observation }} >{{ " " }}
reflector: none
rollout: {temperature: 1.0}
shaper: {attempt_discount: 0.2}
optimizer: {learning_rate: 8e-5, warmup: 4, momentum: 0.8, entropy_bonus: 0.08}
train: {steps: 110, groups: 3, group_size: 8, split: valid_train, checkpoint_every: 110}
eval:
  tasks: 96
  temperature: 1.0
  top_p: 1.0
  controls: []
  suites:
    unseen: {eval.split: valid_unseen, eval.tasks: 84}
