# @package _global_
# Hybrid-SMLMT: meta-training on both kinds of task, with warp layers
defaults:
  - override /dataset: hybrid
  - override /method: leopard

method: {warp: true}
episode: {way: 2, shot: 4}
