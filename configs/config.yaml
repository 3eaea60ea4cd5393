# Later entries win over earlier ones, and the command line wins over all.
defaults:
  - base
  - episode: 5w1s
  - dataset: glyphs
  - method: protonet
  # recipe/<dataset>/<method> where there is one, else recipe/general. The recipe picks the backbone.
  - recipe: ${fewshot.recipe:${dataset},${method}}
  - experiment: null
  - _self_
