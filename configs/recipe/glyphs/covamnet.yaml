# @package _global_
# DN4's recipe.
defaults:
  - /recipe/glyphs/dn4
