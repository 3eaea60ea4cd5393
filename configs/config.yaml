# Later entries win over earlier ones, and the command line wins over all.
defaults:
  - base
  - episode: 5w1s
  - dataset@source: null  # typed as source=
  - dataset: glyphs
  - method: protonet
  # recipe/<source or dataset>/<method> where there is one, else recipe/general. The recipe picks the backbone.
  - recipe: ${fewshot.recipe:${dataset},${method},${dataset@source}}
  - experiment: null
  - _self_
