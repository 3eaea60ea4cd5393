# SNAIL: causal convolutions and attention over the support set and a query (fixed way)
_target_: fewshot.methods.memory.snail.SNAIL
filters: 128              # of each convolution
key_sizes: [64, 256, 512] # an entry an attention block
value_sizes: [32, 128, 256]
warm_up: 0                # the share of training in which a second loss trains the features
