# @package _global_
# ConSE: mix the seen classes' vectors by a classifier's probabilities (zero-shot)
method:
  _target_: fewshot.methods.zero_shot.conse.ConSE
episode: {shot: 0}
