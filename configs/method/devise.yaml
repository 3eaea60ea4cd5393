# @package _global_
# DeViSE: embed images and class vectors in one space (zero-shot)
method:
  _target_: fewshot.methods.zero_shot.devise.DeViSE
  recipes: conse
episode: {shot: 0}
