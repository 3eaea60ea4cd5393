# @package _global_
# digits_source_only, with its features aligned to the unlabelled target's
defaults:
  - override /budget: short
  - override /dataset@source: mnist
  - override /dataset: digits_on_photos
  - override /method: subspace_alignment

pretrain: digits_source_only
train: {steps: 3000}
