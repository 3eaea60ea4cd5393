# Sine waves of random amplitude and phase, for regression; generated
_target_: fewshot.data.datasets.sinusoid.Sinusoid
