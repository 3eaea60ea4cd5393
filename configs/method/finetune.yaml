# Pretrain a plain classifier, then fit a new one to each support set
_target_: fewshot.methods.finetune.finetune.Finetune
recipes: prototypes
classifier: linear        # linear, cosine, or cosine_with_length (a learned length for each class)
scale: 10                 # multiplies the cosines
init: prototypes          # W starts at the class means, or at random
entropy: 0                # the weight of the queries' entropy; above 0 the method is transductive
tune_backbone: false
inner_epochs: 25          # passes over the support set
inner_batch: null         # null: the whole support set, so an epoch is one step
inner_optimizer: adam     # adam or sgd
inner_lr: 1e-3
inner_momentum: 0.9
inner_dampening: 0
inner_weight_decay: 0
