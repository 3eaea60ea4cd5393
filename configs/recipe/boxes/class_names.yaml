# @package _global_
# The prompt was chosen on NWPU's base classes.
defaults:
  - /recipe/boxes/general
  - _self_

class_vectors: {prompt: "a photo of a {}."}
