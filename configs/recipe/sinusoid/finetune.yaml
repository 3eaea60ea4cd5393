# @package _global_
# Finn et al.'s control: regress on all waves at once, then take gradient steps on one.
defaults:
  - /recipe/sinusoid/general
  - _self_

method: {init: pretrained, tune_backbone: true, inner_optimizer: sgd, inner_momentum: 0, inner_lr: 0.01, inner_epochs: 10}
train: {batch_size: 256}
