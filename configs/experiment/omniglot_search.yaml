# @package _global_
# The networks that a search chooses among: add -m hydra/sweeper=reinforce
defaults:
  - override /budget: short
  - override /dataset: omniglot
  - override /method: protonet
  - override /backbone: searchable

episode: {way: 20, train_way: 20, train_shot: 1, train_query: 2, query: 2}
train: {steps: 60, val_every: 0}
eval: {episodes: 300, ways: [20], shots: [1]}
hydra:
  sweeper:
    params:
      backbone.depth1: 1,2
      backbone.width1: 16,32,64
      backbone.kernel1: 3,5
      backbone.skip1: false,true
      backbone.depth2: 1,2
      backbone.width2: 16,32,64
      backbone.kernel2: 3,5
      backbone.skip2: false,true
      backbone.depth3: 1,2
      backbone.width3: 32,64,128
      backbone.kernel3: 1,3,5
      backbone.skip3: false,true
      backbone.depth4: 1,2
      backbone.width4: 32,64,128
      backbone.kernel4: 1,3,5
      backbone.skip4: false,true
