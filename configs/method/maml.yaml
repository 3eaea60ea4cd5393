# MAML: weights that a few gradient steps adapt to a task (fixed way; transductive)
_target_: fewshot.methods.optimization.maml.MAML
inner_steps: 5
test_inner_steps: null    # null follows inner_steps
inner_lr: 0.05
inner_clip: null          # a limit on the norm of each inner gradient
first_order: false
transductive: true        # false: batch norm uses the support set's statistics
zero_head: false          # start the head at zero
