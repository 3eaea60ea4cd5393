# @package _global_
# CLIP-LoRA: updates of low rank to the attention of both encoders of a model of images and text
method:
  _target_: fewshot.methods.adaptation.lora.LoRA
  prompt: ${fewshot.first:${class_vectors.prompt}}
eval: {protocol: all_classes}
