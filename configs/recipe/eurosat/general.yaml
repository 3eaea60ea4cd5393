# @package _global_
# A frozen model of images and text, with the prompt of Zhou et al. 2022.
defaults:
  - /backbone: image_text
  - _self_

class_vectors: {prompt: "a centered satellite photo of {}."}
