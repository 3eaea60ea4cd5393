# @package _global_
# For a small, easy set, which a short run learns.
train:
  steps: 200
  val_every: 100
  val_episodes: 100
eval:
  episodes: 600
