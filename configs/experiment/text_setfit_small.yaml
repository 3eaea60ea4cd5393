# @package _global_
# SetFit for a CPU, on four tasks
defaults:
  - small/encoder
  - small/four_tasks
  - override /dataset: leopard
  - override /method: setfit
  - _self_

method: {rounds: 5, inner_lr: 1e-3}
episode: {way: 2, shot: 4}
