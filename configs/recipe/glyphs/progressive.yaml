# @package _global_
# A first run, in a few minutes on two cores.
defaults:
  - /recipe/glyphs/conservative
