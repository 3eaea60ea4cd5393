# @package _global_
# Our own, for two cores: Finn et al.'s network, from a ProtoNet's weights and a head that starts at zero and moves slowly.
# They take 5 inner steps in training and 10 at test.
defaults:
  - /backbone: conv4_32
  - _self_

pretrain: mini_imagenet_protonet_fast
method:
  inner_steps: 3
  test_inner_steps: ${fewshot.max:8,${method.inner_steps}}
  inner_lr: 0.035
  zero_head: true
episode: {train_query: 10}
train: {steps: 3200, tasks_per_step: 4, val_every: 1600, val_episodes: 200}
optimizer: {name: muon, lr: 1e-3, rates: {head: 0.03}}
schedule: {name: linear, warmup: 0.05}
augment: {crop: 4, flip: true}
