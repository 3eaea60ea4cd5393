# SetFit: tune the encoder on pairs of support examples, then fit a logistic regression
_target_: fewshot.methods.finetune.setfit.SetFit
recipes: {of: finetune, except: [text]}
