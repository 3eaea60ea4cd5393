# Self-taught learning
source: Raina et al. 2007
adapted: true
departures: ["An autoencoder takes the place of their sparse coding, and the settings are ours."]
settings:
  train: {steps: 30000, batch_size: 128, val_every: 500}
  optimizer: {lr: 2e-3}
  schedule: {name: cosine, warmup: 0.05}
recipes:
  - {dataset: mini_imagenet, backbone: conv4}
