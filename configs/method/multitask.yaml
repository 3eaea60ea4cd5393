# Train on source= and on the target's training classes at once, with a head for each
_target_: fewshot.methods.transfer.multitask.Multitask
recipes: prototypes
source_weight: 1          # of the source's loss
tune_backbone: false      # at test, as for finetune
inner_epochs: 25
inner_lr: 1e-3
