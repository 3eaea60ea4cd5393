# Distribution Calibration: more examples, drawn with the covariances of similar base classes
_target_: fewshot.methods.frozen.distribution_calibration.DistributionCalibration
recipes: {of: finetune, except: [text]}
power: 0.5
power_of_base: false      # true: the base classes' features are raised to it too
neighbours: 2             # base classes for each support example
spread: 0.21              # added to every entry of a covariance
samples: 750              # for each class
inverse_penalty: 1        # C of the logistic regression
iterations: 30
