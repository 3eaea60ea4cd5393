# @package _global_
# Plain fine-tuning of the whole network, from CIFAR-FS to Omniglot
defaults:
  - small/photos_to_characters
  - _self_
  - override /budget: short
  - override /dataset@source: cifar_fs
  - override /dataset: omniglot
  - override /method: finetune
  - override /backbone: conv4_32

method: {classifier: cosine, tune_backbone: true, inner_epochs: 30}
