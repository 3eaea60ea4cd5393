# Pretrain a plain classifier, then take the nearest class mean by cosine
_target_: fewshot.methods.finetune.prototypes.Prototypes
