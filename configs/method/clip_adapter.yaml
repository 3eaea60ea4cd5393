# @package _global_
# CLIP-Adapter: a bottleneck on the features, trained towards the classes' names
method:
  _target_: fewshot.methods.adaptation.clip_adapter.ClipAdapter
  recipes: conse
class_vectors:
  encoder: ${fewshot.name_reader:}
