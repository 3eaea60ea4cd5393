# SetFit: tune the encoder on pairs of support examples, then fit a logistic regression
_target_: fewshot.methods.finetune.setfit.SetFit
recipes: {of: finetune, except: [text]}
rounds: 20                # each pairs every example with one of its class and one of another
inner_batch: 16           # pairs
inner_lr: 2e-5
inverse_penalty: 1        # C, of the logistic regression
