# R2D2: ridge regression on the support set, solved exactly and trained through
_target_: fewshot.methods.optimization.r2d2.R2D2
recipes: matching
penalty: 50               # where the learned ridge penalty starts
penalty_per_example: true # multiply it by the number of support examples, as the authors' code does
scale: 10                 # where the learned multiplier of the logits starts
learned_penalty: true
linear_scale: false       # true: learn the multiplier itself, not its logarithm
random_shots: false       # train on 1 to episode.train_shot shots; the rest of the support set joins the queries
label_smoothing: 0
