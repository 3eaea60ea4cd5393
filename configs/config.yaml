# Later entries win over earlier ones, and the command line wins over all.
defaults:
  - base
  - budget: paper
  - episode: 5w1s
  - dataset@source: null  # typed as source=
  - dataset: glyphs
  - method: protonet
  # The settings for this method on this data, with their backbone. docs/recipes.md says how they are chosen.
  - recipe: ${fewshot.recipe:${budget},${dataset},${dataset@source},${method}}
  - experiment: null
  - _self_
