# @package _global_
# ALE: rank the classes by a bilinear score of features and class vectors (zero-shot)
# recipes: conse
method:
  _target_: fewshot.methods.zero_shot.ale.ALE
episode: {shot: 0}
