# @package _global_
# A shorter form of ProtoNet's recipe, not the paper's.
defaults:
  - /recipe/omniglot/protonet
  - _self_

episode: {train_way: 90}
train: {steps: 3000}
