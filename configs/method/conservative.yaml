# Pretrain, then fine-tune on each support set while held near the source model
_target_: fewshot.methods.transfer.conservative.Conservative
hold: parameters          # outputs, parameters, or layers (only the last ones move)
strength: 0.1             # of the penalty on outputs or parameters
blocks: 1                 # that move, with hold=layers
inner_steps: 30           # of Adam, on the whole support set
inner_lr: 1e-3
