# Train on source= and on the target's training classes at once, with a head for each
_target_: fewshot.methods.transfer.multitask.Multitask
recipes: prototypes
