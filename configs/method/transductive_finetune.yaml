# Fine-tune on the support loss and on the queries' entropy, in turn (transductive)
_target_: fewshot.methods.finetune.transductive.TransductiveFinetune
recipes: {of: finetune, except: [text]}
