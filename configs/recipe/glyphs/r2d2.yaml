# @package _global_
# ProtoNet's recipe.
defaults:
  - /recipe/glyphs/protonet
