# Delta-encoder: apply the differences within base classes to the support set
_target_: fewshot.methods.augmentation.delta_encoder.DeltaEncoder
recipes: protonet
samples: 20               # made for each class
noise: 0                  # above 0, a control: this much Gaussian noise in the generator's place
inverse_penalty: 1        # C, of the logistic regression
hidden: 512
size: 16                  # of a difference's code
