# @package _global_
# Our own, for two cores: 32 epochs under a cosine classifier, on images that grow. Other recipes start from this run.
defaults:
  - /backbone: conv4
  - _self_

method: {classifier: cosine, scale: 14}
train: {steps: 18000, batch_size: 64, val_every: 6000, held_out: 30}
optimizer: {name: muon, lr: 6e-3, weight_decay: 0.1, decay_vectors: false}
schedule: {name: linear, warmup: 0.03}
augment: {crop: 4, flip: true, sizes: [48, 48, 48, 64, "${dataset.image_size}"]}
