# Meta-transfer learning: learn to scale and shift a pretrained backbone, with hard tasks
_target_: fewshot.methods.optimization.mtl.MTL
recipes: protonet
inner_steps: 50
inner_lr: 0.01
hard_tasks: true          # where episode.train_way is at least twice episode.way
learned_head: false       # true, as in the paper: the head's start is meta-learned, which fixes the way
