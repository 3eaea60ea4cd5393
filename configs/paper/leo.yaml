# Latent Embedding Optimization
source: Rusu et al. 2019, google-deepmind/leo at de9a0c2
adapted: true
departures:
  - The features are those of SimpleShot's network, where they give their own as files.
  - Training leaves out the validation classes.
  - The gradient's norm is clipped as a whole, where they clip each tensor's. Their tiny weight decay is left out.
settings:
  pretrain: simpleshot
  train: {steps: 100000, tasks_per_step: 12, val_every: 1000}
  optimizer: {clip_value: 0.1, clip_norm: 0.1}
recipes:
  - dataset: mini_imagenet
    backbone: wrn28_10
    settings:
      optimizer: {lr: "${fewshot.by_shot:2.74e-4,4.10e-4}"}
      method:
        dropout: "${fewshot.by_shot:0.308,0.300}"
        kl: "${fewshot.by_shot:0.756,0.466}"
        drift: "${fewshot.by_shot:5.76e-6,2.66e-7}"
        decorrelation: "${fewshot.by_shot:0.188,1.52e-3}"
  - dataset: tiered_imagenet
    backbone: wrn28_10
    settings:
      optimizer: {lr: "${fewshot.by_shot:8.66e-4,6.11e-4}"}
      method:
        dropout: "${fewshot.by_shot:0.475,0.415}"
        kl: "${fewshot.by_shot:2.03e-3,1.62}"
        drift: "${fewshot.by_shot:8.30e-5,2.67e-5}"
        decorrelation: "${fewshot.by_shot:5.45e-3,2.48e-2}"
