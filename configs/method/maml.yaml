# MAML: weights that a few gradient steps adapt to a task (fixed way; transductive)
_target_: fewshot.methods.optimization.maml.MAML
inner_steps: 5
test_inner_steps: null    # null follows inner_steps
inner_lr: 0.05
inner_clip: null          # a limit on the norm of each inner gradient
first_order: false
transductive: true        # false: batch norm uses the support set's statistics
zero_head: false          # start the head at zero
head_start: torch         # or else: torch, xavier, or normal (with a deviation of 1)
norm_scales: true         # false: batch norm learns only its shift
learned_rates: false      # learn a rate for each weight tensor and step, from inner_lr
step_norms: false         # learn batch norm's scale and shift for each step
step_losses: false        # train on the query loss after every step
step_losses_fade: 0.15    # the share of training over which their weight passes to the last step
