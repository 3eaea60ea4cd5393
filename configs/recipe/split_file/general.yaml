# @package _global_
# A frozen model of images and text, with the usual prompt.
defaults:
  - /backbone: image_text
  - _self_

class_vectors: {prompt: "a photo of a {}."}
