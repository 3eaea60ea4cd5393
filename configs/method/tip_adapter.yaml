# @package _global_
# Tip-Adapter: class_names, and a vote of the support examples
method:
  _target_: fewshot.methods.zero_shot.tip_adapter.TipAdapter
  recipes: conse
class_vectors:
  encoder: ${fewshot.name_reader:}
