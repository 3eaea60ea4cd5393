# Generated handwriting-like characters: no download, and no benchmark
defaults: [_self_, extras/short_run]
_target_: fewshot.data.datasets.glyphs.Glyphs
