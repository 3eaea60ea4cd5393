# @package _global_
# Trained on plain digits, and tested on digits on photographs
defaults:
  - override /budget: short
  - override /dataset@source: mnist
  - override /dataset: digits_on_photos
  - override /method: source_only
