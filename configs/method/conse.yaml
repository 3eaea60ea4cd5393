# @package _global_
# ConSE: mix the seen classes' vectors by a classifier's probabilities (zero-shot)
method:
  _target_: fewshot.methods.zero_shot.conse.ConSE
  top: 10                 # the likeliest seen classes that are mixed
episode: {shot: 0}
