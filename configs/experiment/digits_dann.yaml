# @package _global_
# digits_source_only, adapted to the unlabelled target by DANN
defaults:
  - override /budget: short
  - override /dataset@source: mnist
  - override /dataset: digits_on_photos
  - override /method: dann
