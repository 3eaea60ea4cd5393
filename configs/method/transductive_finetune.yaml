# Fine-tune on the support loss and on the queries' entropy, in turn (transductive)
_target_: fewshot.methods.finetune.transductive.TransductiveFinetune
recipes: {of: finetune, except: [text]}
scale: 30                 # multiplies the cosines; the paper has 1
on_logits: false          # true, as in the paper: the new layer reads the pretrained classifier's logits
tune_backbone: false      # true, as in the paper: every weight moves
inner_epochs: 25
inner_lr: 3e-3
label_smoothing: 0        # in pretraining, as for prototypes
mixup: 0                  # likewise
