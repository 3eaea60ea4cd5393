# @package _global_
# The class whose name is nearest, on an image-text model or a sentence encoder (zero-shot)
method:
  _target_: fewshot.methods.zero_shot.class_names.ClassNames
  recipes: conse
episode: {shot: 0}
class_vectors:
  encoder: ${fewshot.name_reader:}
