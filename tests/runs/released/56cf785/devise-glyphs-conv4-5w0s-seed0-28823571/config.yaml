format: 1
data_fingerprint: b99df0dc971f00d3
verb: train
checkpoint_fingerprint: null
choices:
  method: devise
  dataset: glyphs
  backbone: conv4
  source: null
method:
  _target_: fewshot.methods.zero_shot.devise.DeViSE
  margin: 0.1
  learn_class_map: false
  warm_up: 0.5
dataset:
  max_images: null
  _target_: fewshot.data.datasets.glyphs.Glyphs
  image_size: 16
  seed: 0
  train_classes: 24
  val_classes: 6
  test_classes: 8
  drawings: 20
backbone:
  init_from: null
  frozen: false
  trained_blocks: null
  _target_: fewshot.backbones.conv4.Conv4
  width: 4
episode:
  way: 5
  shot: 0
  query: 3
  train_way: null
  train_shot: null
  train_query: null
train:
  steps: 6
  tasks_per_step: 1
  tasks_per_chunk: null
  batch_size: 64
  val_every: 3
  val_episodes: 4
  checkpoint_seconds: 60.0
  compile: false
optimizer:
  name: adam
  lr: 0.005
  momentum: 0.9
  weight_decay: 0.0
  clip_norm: null
  clip_value: null
schedule:
  name: cosine
  warmup: 0.1
  every: 2000
  factor: 0.5
augment:
  crop: 0
  flip: false
  jitter: 0.0
  affine: 0.0
eval:
  ways: null
  shots: null
  query: null
  episodes: 6
  split: test
  seed: 0
  checkpoint: best
  tasks_per_chunk: null
  per_query: false
seed: 0
device: cpu
precision: fp32
data_dir: /data
cache_dir: /cache
run_dir: null
restart: false
source: null
class_vectors:
  attributes: null
  words: null
  encoder: null
  prompt: '{}'
  names: null
  partial: false
