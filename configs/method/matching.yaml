# Matching Networks: attention over the support examples
_target_: fewshot.methods.metric.matching.MatchingNet
recipes: protonet
scale: 16                 # multiplies the cosines; the paper has 1
summed_cosines: false     # true: sum each class's cosines before the softmax, as Ravi and Larochelle do
fce: false                # full context embeddings
fce_steps: 3              # K, the reads of the query's attention LSTM
