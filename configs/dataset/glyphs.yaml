# @package _global_
# Generated handwriting-like characters: no download, and no benchmark
dataset:
  _target_: fewshot.data.datasets.glyphs.Glyphs
  image_size: 28
  seed: 0
  train_classes: 300
  val_classes: 50
  test_classes: 100
  drawings: 20

# A small, easy set: a short run learns it.
train:
  steps: 200
  val_every: 100
  val_episodes: 100
eval:
  episodes: 600
