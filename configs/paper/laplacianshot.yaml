# LaplacianShot
source: Ziko et al. 2020, imtiazziko/LaplacianShot at 5de2612
departures:
  - The first stage is TIM's, which has the colour jitter and the label smoothing that their code has by default.
  - The weight is the one that Veilleux et al. 2021 chose on validation, where they choose it anew for each network.
settings:
  pretrain: tim_pretraining
  method: {weight: "${fewshot.by_shot:0.7,0.3}"}
  train: {steps: 0}
recipes:
  - {dataset: mini_imagenet, backbone: resnet18, published: {5w1s: 72.11, 5w5s: 82.31}}
  - {dataset: mini_imagenet, backbone: wrn28_10, published: {5w1s: 74.86, 5w5s: 84.13}}
  - dataset: tiered_imagenet
    backbone: resnet18
    published: {5w1s: 78.98, 5w5s: 86.39}
    settings: &tiered
      method: {weight: "${fewshot.by_shot:0.7,0.1}"}
  - {dataset: tiered_imagenet, backbone: wrn28_10, published: {5w1s: 80.18, 5w5s: 87.56}, settings: *tiered}
  - {dataset: cub, backbone: resnet18, published: {5w1s: 79.90, 5w5s: 88.69}}
