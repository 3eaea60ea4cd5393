# Make more support features by noise among the class vectors
_target_: fewshot.methods.augmentation.semantic.SemanticAugmentation
recipes: protonet
