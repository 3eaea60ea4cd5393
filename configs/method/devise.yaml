# @package _global_
# DeViSE: embed images and class vectors in one space (zero-shot)
method:
  _target_: fewshot.methods.zero_shot.devise.DeViSE
  recipes: conse
  margin: 0.1
  learn_class_map: false  # learn a matrix on the class vectors too
  warm_up: 0.5            # the share of training over which a softmax loss fades
episode: {shot: 0}
