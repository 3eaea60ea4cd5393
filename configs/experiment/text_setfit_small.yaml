# @package _global_
# SetFit for a CPU, on four tasks
defaults:
  - small/encoder
  - small/four_tasks
  - override /budget: short
  - override /dataset: leopard
  - override /method: setfit
  - _self_

method: {rounds: 1, inner_lr: 3e-4}
episode: {way: 2, shot: 4}
