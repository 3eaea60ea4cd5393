# LEO: generate a classifier from a small code, and take the inner steps on that code
_target_: fewshot.methods.optimization.leo.LEO
recipes: protonet
size: 64                  # of a class's code
latent_steps: 5
latent_lr: 1              # where its learned rates start
tuning_steps: 5           # on the classifier's weights, afterwards
tuning_lr: 1e-3
dropout: 0.5              # of the features
kl: 1e-3
drift: 1e-9
decorrelation: 1e-3
