# @package _global_
# CoOp: a prompt of learned vectors, for a model of images and text
method:
  _target_: fewshot.methods.adaptation.coop.CoOp
eval: {protocol: all_classes}
