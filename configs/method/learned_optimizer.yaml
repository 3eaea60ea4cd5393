# @package _global_
# A learned optimiser: an LSTM trains a small network on each support set
method:
  _target_: fewshot.methods.optimization.learned_optimizer.LearnedOptimizer
  rule: learned           # or the controls, sgd and adam
  inner_lr: 0.01          # of the controls
  inner_steps: 100
  inner_batch: 128
  unroll: 20              # steps that the outer gradient goes back
  hidden: 20              # units of the network that is trained
  activation: sigmoid     # or relu
  units: 20               # of the LSTM

episode: {train_shot: 10}
