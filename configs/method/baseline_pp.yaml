# finetune as the Baseline++ of Chen et al. 2019: baseline with a cosine classifier
defaults: [baseline, _self_]
recipes: baseline
classifier: cosine_with_length
scale: 2                  # their code takes 10 above 200 training classes
