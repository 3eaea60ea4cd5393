# The general keys and their defaults are those of fewshot/config/schema.py, and docs/reference/options.md lists them.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

data_dir: null
cache_dir: null
recipe: {budget: null, kind: null, source: null}   # filled in, and never typed

# A run keeps its own folder, so Hydra needs none.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    subdir: .
