# @package _global_
# The default recipe, continued on 5-shot episodes. Snell et al. train their 5-shot model from scratch.
defaults:
  - override /dataset: mini_imagenet
  - override /method: protonet
  - override /episode: 5w5s

pretrain: mini_imagenet_protonet_fast
episode: {train_way: 20}
train: {steps: 3300, val_every: 1650}
eval: {shots: [5]}
optimizer: {lr: 6e-3}
augment: {sizes: [48, 64, "${dataset.image_size}"]}
