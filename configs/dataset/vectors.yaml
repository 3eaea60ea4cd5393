# Rows of numbers, as `Predictor.fit(X, y)` is given them. It has nothing to train on
_target_: fewshot.data.arrays.GivenVectors
