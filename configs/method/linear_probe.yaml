# A logistic regression on frozen features, whose penalty validation examples may choose
_target_: fewshot.methods.adaptation.linear_probe.LinearProbe
recipes: {of: finetune, except: [text]}
