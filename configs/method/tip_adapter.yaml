# @package _global_
# Tip-Adapter: class_names, and a vote of the support examples
method:
  _target_: fewshot.methods.zero_shot.tip_adapter.TipAdapter
  recipes: conse
  scale: 100              # multiplies the cosines to the names
  weight: 1               # alpha, of the votes
  sharpness: 5.5          # beta
class_vectors:
  encoder: ${fewshot.name_reader:}
