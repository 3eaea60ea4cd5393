# @package _global_
dataset:
  tasks: [airline, conll, disaster, restaurant]
  val_tasks: [political_bias, sentiment_kitchen]
eval: {shots: [4, 16]}
