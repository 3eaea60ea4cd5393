# @package _global_
# SMLMT: meta-training on self-supervised tasks alone, with warp layers
defaults:
  - text_hybrid
  - _self_

dataset: {self_supervised: 1}
