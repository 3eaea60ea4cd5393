# Generated handwriting-like characters: no download, and no benchmark
defaults: [_self_, extras/short_run]
_target_: fewshot.data.datasets.glyphs.Glyphs
image_size: 28
seed: 0
train_classes: 300
val_classes: 50
test_classes: 100
drawings: 20
