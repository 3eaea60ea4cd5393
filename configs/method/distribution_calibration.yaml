# Distribution Calibration: more examples, drawn with the covariances of similar base classes
_target_: fewshot.methods.frozen.distribution_calibration.DistributionCalibration
recipes: {of: finetune, except: [text]}
power: 0.5
power_of_base: true       # false, as in the authors' code: the base classes' features are not raised to it
neighbours: 2             # base classes for each support example
spread: 0.21              # added to every entry of a covariance
samples: 750              # for each class
inverse_penalty: 1        # C of the logistic regression
iterations: 30
