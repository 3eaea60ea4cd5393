# Make more support features by noise among the class vectors
_target_: fewshot.methods.augmentation.semantic.SemanticAugmentation
recipes: protonet
samples: 4                # made for each class
noise: 0                  # above 0, a control: this much Gaussian noise in the generator's place
inverse_penalty: 1        # C, of the logistic regression
hidden: 512
spread: 0.15              # of the noise, as a share of the distance to the nearest other class
scrambled: false          # a control: random class vectors
