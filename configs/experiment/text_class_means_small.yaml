# @package _global_
# The control of the small text rows: class means on the frozen encoder
defaults:
  - small/encoder
  - small/four_tasks
  - override /budget: short
  - override /dataset: leopard
  - override /method: prototypes
  - _self_

backbone: {trained_blocks: null, frozen: true}
episode: {way: 2, shot: 4}
