# @package _global_
# One Transformer to and from the first of dataset.languages, tested on every pair (zero-shot)
method:
  _target_: fewshot.translation.method.Translation
episode: {shot: 0}
