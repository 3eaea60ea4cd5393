# Pretrain, copy some of the blocks, and learn the rest on each support set
_target_: fewshot.methods.transfer.layer_transfer.LayerTransfer
recipes: conservative
