# @package _global_
# Our own, for two cores: a few hundred episodes, from the pretrained run.
defaults:
  - /backbone: conv4
  - _self_

pretrain: mini_imagenet_prototypes_fast
episode: {train_way: 16, train_shot: 2, train_query: 2}
train: {steps: 200, val_every: 200, val_episodes: 100, held_out: 30}
optimizer: {name: muon, lr: 1e-3}
schedule: {name: linear, warmup: 0.05}
augment: {crop: 4, flip: true}
