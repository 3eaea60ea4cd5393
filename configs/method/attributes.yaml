# @package _global_
# Predict the attributes, then look the class up (zero-shot)
method:
  _target_: fewshot.methods.zero_shot.attributes.Attributes
episode: {shot: 0}
