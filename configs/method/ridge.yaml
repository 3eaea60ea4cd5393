# @package _global_
# Output codes: ridge regression from the features to the class vectors (zero-shot)
# recipes: ale
method:
  _target_: fewshot.methods.zero_shot.ridge.OutputCodes
  penalty: 1e-4
episode: {shot: 0}
