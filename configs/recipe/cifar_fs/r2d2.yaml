# @package _global_
# Mini-ImageNet's recipe, at the way that Bertinetto et al. take here. Not yet run.
defaults:
  - /recipe/mini_imagenet/r2d2
  - _self_

episode: {train_way: 20}
