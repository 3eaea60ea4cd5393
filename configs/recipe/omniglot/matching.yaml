# @package _global_
# ProtoNet's recipe, not the paper's.
defaults:
  - /recipe/omniglot/protonet
