# @package _global_
# A learned optimiser: an LSTM trains a small network on each support set
method:
  _target_: fewshot.methods.optimization.learned_optimizer.LearnedOptimizer

episode: {train_shot: 10}
