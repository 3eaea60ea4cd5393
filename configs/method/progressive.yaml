# Pretrain, then learn a new column beside the frozen one on each support set
_target_: fewshot.methods.transfer.progressive.Progressive
recipes: conservative
