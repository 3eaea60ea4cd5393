# Delta-encoder: apply the differences within base classes to the support set
_target_: fewshot.methods.augmentation.delta_encoder.DeltaEncoder
recipes: protonet
