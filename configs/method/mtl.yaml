# Meta-transfer learning: learn to scale and shift a pretrained backbone, with hard tasks
_target_: fewshot.methods.optimization.mtl.MTL
recipes: protonet
