# The paper's model has 255 million weights, and its data hundreds of millions of sentences.
source: Johnson et al. 2017
adapted: true
departures: ["A small Transformer on Multi30k, with our own settings, the tag at the decoder, and denoising."]
settings:
  train: {steps: 20000, batch_size: 256, val_every: 1000, val_episodes: 1000}
  optimizer: {name: muon, lr: 2e-3, weight_decay: 0.1, decay_vectors: false, clip_norm: 1}
  schedule: {name: linear, warmup: 0.05}
recipes:
  - {dataset: multi30k, backbone: encoder}
