# Pretrain, then learn a new column beside the frozen one on each support set
_target_: fewshot.methods.transfer.progressive.Progressive
recipes: conservative
inner_steps: 30           # of Adam, on the whole support set
inner_lr: 1e-3
