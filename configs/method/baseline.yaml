# finetune as the Baseline of Chen et al. 2019: a linear classifier, fitted from a random start
defaults: [finetune, _self_]
recipes: {of: finetune, except: [text]}
init: random
inner_epochs: 100
inner_batch: 4
inner_optimizer: sgd
inner_lr: 0.01
inner_dampening: 0.9
inner_weight_decay: 1e-3
