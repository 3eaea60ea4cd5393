# @package _global_
# For a CPU: two layers of width 128 (Turc et al. 2019), with the embeddings frozen.
backbone: {name: google/bert_uncased_L-2_H-128_A-2, trained_blocks: 2, max_tokens: 64}
