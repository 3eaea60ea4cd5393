# @package _global_
# text_class_means_small on a sentence encoder of six layers
defaults:
  - text_class_means_small
  - _self_

backbone: {name: sentence-transformers/all-MiniLM-L6-v2}
