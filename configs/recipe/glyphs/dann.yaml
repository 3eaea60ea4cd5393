# @package _global_
# As for source_only.
defaults:
  - /recipe/glyphs/source_only
