# LEOPARD: generate a softmax for the task's classes, then fine-tune at learned rates; made for text
_target_: fewshot.methods.optimization.leopard.Leopard
warp: false               # the feed-forward blocks and the projection learn only across tasks
start: generator          # or class_means: the generator and the projection start as the identity
hidden: 384               # of the projection and of the generator
size: 256                 # of the projected features
inner_steps: 7
inner_lr: 1e-5            # where each layer's learned rate starts
batch_shots: 4            # examples of each class in a support batch
test_inner_steps: null    # null: test_epochs
test_epochs: 150          # passes over the support set, times the number of classes
test_batch_shots: 4
test_rate_factor: 1       # multiplies the learned rates at test
