# maml with MAML++'s loss, rates and batch norm for each inner step (fixed way; transductive)
defaults: [maml, _self_]
recipes: null
inner_lr: 0.1             # where the authors' code starts its rates
learned_rates: true
step_losses: true
