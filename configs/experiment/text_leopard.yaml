# @package _global_
# LEOPARD: meta-training on the supervised sets, without warp layers
defaults:
  - override /dataset: hybrid
  - override /method: leopard

dataset: {self_supervised: 0}
episode: {way: 2, shot: 4}
