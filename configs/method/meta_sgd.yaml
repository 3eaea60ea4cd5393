# Meta-SGD: MAML with a learned rate for every weight (fixed way; transductive)
_target_: fewshot.methods.optimization.meta_sgd.MetaSGD
inner_steps: 1
inner_lr: 0.05            # where the rates start
transductive: true        # false: batch norm uses the support set's statistics
zero_head: false          # start the head at zero
