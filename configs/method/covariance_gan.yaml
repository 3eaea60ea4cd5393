# Translate examples of related base classes into new ones, keeping their covariance
_target_: fewshot.methods.augmentation.covariance_gan.CovarianceGAN
recipes: protonet
samples: 20               # made for each class
noise: 0                  # above 0, a control: this much Gaussian noise in the generator's place
inverse_penalty: 1        # C, of the logistic regression
hidden: 256
cycle: 5
covariance: 5
