# @package _global_
# SMLMT for a CPU, tested on tasks of held-out words
defaults:
  - small/encoder
  - small/leopard
  - override /budget: short
  - override /dataset: smlmt
  - override /method: leopard

method: {warp: true, test_inner_steps: 5}
episode: {way: 4, shot: 8, query: 8}
train: {steps: 1600, val_episodes: 20}
eval: {ways: [4], shots: [8], episodes: 200}
