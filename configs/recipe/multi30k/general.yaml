# @package _global_
# Other methods do not translate, and say so.
defaults:
  - /backbone: encoder
