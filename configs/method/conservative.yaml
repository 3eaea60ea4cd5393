# Pretrain, then fine-tune on each support set while held near the source model
_target_: fewshot.methods.transfer.conservative.Conservative
