# @package _global_
# There is no published recipe, so this is ProtoNet's. Not yet run.
defaults:
  - /recipe/cifar_fs/protonet
