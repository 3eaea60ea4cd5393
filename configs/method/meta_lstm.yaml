# @package _global_
# Meta-learner LSTM: a learned optimiser adapts the network to each task (fixed way)
method:
  _target_: fewshot.methods.optimization.meta_lstm.MetaLSTM
  inner_steps: 5
  inner_lr: 0.01          # where the input gate starts
  units: 20
  divided_gradient: false # divide it by the number of support examples, as the authors' code does
  transductive: false     # true: batch norm uses the queries' statistics
  zero_head: false        # start the head at zero

# Each task holds an LSTM's state for every weight.
train: {tasks_per_chunk: 1}
eval: {tasks_per_chunk: 1}
