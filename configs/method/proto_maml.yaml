# Proto-MAML: MAML whose head starts at the prototypes, at any way
_target_: fewshot.methods.optimization.proto_maml.ProtoMAML
recipes: matching
inner_steps: 5
test_inner_steps: null    # null follows inner_steps
inner_lr: 0.01
first_order: true
transductive: false       # true: batch norm uses the queries' own statistics
temperature: 1            # divides the head's start
running_statistics: null  # batch norm keeps these; null: where the backbone starts from other weights
