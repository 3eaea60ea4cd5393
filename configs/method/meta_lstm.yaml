# @package _global_
# Meta-learner LSTM: a learned optimiser adapts the network to each task (fixed way)
method:
  _target_: fewshot.methods.optimization.meta_lstm.MetaLSTM

# Each task holds an LSTM's state for every weight.
train: {tasks_per_chunk: 1}
eval: {tasks_per_chunk: 1}
