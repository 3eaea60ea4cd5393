# @package _global_
# A frozen sentence encoder, on all classes of Banking77's test file
defaults:
  - override /budget: short
  - override /dataset: banking77
  - override /method: prototypes

backbone: {name: sentence-transformers/all-MiniLM-L6-v2, frozen: true}
dataset: {file: test, test_classes: 77}
eval: {episodes: 2000}
