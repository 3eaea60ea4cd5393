# @package _global_
# MANN: an LSTM with an external memory learns from a stream of examples (fixed way)
method:
  _target_: fewshot.methods.memory.mann.MANN
  addressing: least_used  # or ntm, as the Neural Turing Machine; or none, for the LSTM alone
  units: 200              # of the LSTM
  rows: 128               # of the memory
  row_size: 40
  heads: 4
  usage_decay: 0.99
  scale: 10               # multiplies the cosines of a read; the paper has 1
  warm_up: 0              # the share of training in which a second loss trains the features

# A training stream has this many examples of each class.
episode: {train_shot: 10}
