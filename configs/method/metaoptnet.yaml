# MetaOptNet: a linear SVM on the support set, trained through
_target_: fewshot.methods.optimization.metaoptnet.MetaOptNet
recipes: matching
inverse_penalty: 0.1      # C
scale: 1                  # where the learned multiplier of the logits starts
iterations: 15            # of the interior-point solver
label_smoothing: 0        # the share of a query's label that goes to the other classes
