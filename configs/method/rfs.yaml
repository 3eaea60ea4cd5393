# RFS: logistic regression on a pretrained backbone, which may be distilled
_target_: fewshot.methods.frozen.rfs.RFS
recipes: {of: finetune, except: [text]}
