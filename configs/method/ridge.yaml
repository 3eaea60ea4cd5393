# @package _global_
# Output codes: ridge regression from the features to the class vectors (zero-shot)
method:
  _target_: fewshot.methods.zero_shot.ridge.OutputCodes
  recipes: ale
episode: {shot: 0}
