# @package _global_
# ALE: rank the classes by a bilinear score of features and class vectors (zero-shot)
method:
  _target_: fewshot.methods.zero_shot.ale.ALE
  recipes: conse
episode: {shot: 0}
