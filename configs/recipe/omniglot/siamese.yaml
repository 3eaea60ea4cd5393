# @package _global_
# A shorter form of ProtoNet's recipe, not the paper's.
defaults:
  - /recipe/omniglot/protonet
  - _self_

episode: {train_way: 60}
train: {steps: 2000, val_every: 500}
