# maml with two options of MAML++: a loss at every step, and learned rates (fixed way; transductive)
defaults: [maml, _self_]
recipes: null
inner_lr: 0.1             # where the authors' code starts its rates
learned_rates: true
step_losses: true
