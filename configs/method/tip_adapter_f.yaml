# @package _global_
# Tip-Adapter-F: tip_adapter, with its keys tuned on the support set
method:
  _target_: fewshot.methods.adaptation.tip_adapter_f.TipAdapterF
  recipes: conse
class_vectors:
  encoder: ${fewshot.name_reader:}
