# maml with two options of MAML++: a loss at every step, and learned rates (fixed way; transductive)
defaults: [maml, _self_]
learned_rates: true
step_losses: true
