# Meta Networks: fast weights made from gradients, and read by attention (fixed way)
_target_: fewshot.methods.memory.metanet.MetaNet
hidden: 64                # the size of a key, and of the base network's hidden layer
units: 20                 # of the networks that make fast weights
scale: 10                 # multiplies the keys' cosines; the paper has 1
warm_up: 0                # the share of training in which a second loss trains the features
