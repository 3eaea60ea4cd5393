# @package _global_
dataset:
  tasks: [airline, conll, disaster, restaurant]
  val_tasks: [political_bias, sentiment_kitchen]
  val_examples: 100
train: {val_episodes: 5}
eval: {shots: [4, 16]}
