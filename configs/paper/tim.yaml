# TIM-GD
source: Boudiaf et al. 2020, mboudiaf/TIM at c324ca8
settings:
  pretrain: tim_pretraining
  train: {steps: 0}
recipes:
  - {dataset: mini_imagenet, backbone: resnet18, published: {5w1s: 73.9, 5w5s: 85.0}, one_model: true}
  - {dataset: mini_imagenet, backbone: wrn28_10, published: {5w1s: 77.8, 5w5s: 87.4}, one_model: true}
  - {dataset: tiered_imagenet, backbone: resnet18, published: {5w1s: 79.9, 5w5s: 88.5}, one_model: true}
  - {dataset: tiered_imagenet, backbone: wrn28_10, published: {5w1s: 82.1, 5w5s: 89.8}, one_model: true}
  - {dataset: cub, backbone: resnet18, published: {5w5s: 90.8}, one_model: true}
