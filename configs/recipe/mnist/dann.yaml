# @package _global_
# As for source_only, with as many unlabelled images of the target in each step.
defaults:
  - /recipe/mnist/source_only
