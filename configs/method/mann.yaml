# @package _global_
# MANN: an LSTM with an external memory learns from a stream of examples (fixed way)
method:
  _target_: fewshot.methods.memory.mann.MANN

# A training stream has this many examples of each class.
episode: {train_shot: 10}
