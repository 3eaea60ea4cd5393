# @package _global_
# The upper bound for digits_dann: trained on the target's own labels
defaults:
  - override /budget: short
  - override /dataset: digits_on_photos
  - override /method: source_only
