# Pretrain a plain classifier, then fit a new one to each support set
_target_: fewshot.methods.finetune.finetune.Finetune
recipes: prototypes
