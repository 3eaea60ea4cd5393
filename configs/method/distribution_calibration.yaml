# Distribution Calibration: more examples, drawn with the covariances of similar base classes
_target_: fewshot.methods.frozen.distribution_calibration.DistributionCalibration
recipes: {of: finetune, except: [text]}
