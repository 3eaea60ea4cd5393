# Pretrain, copy some of the blocks, and learn the rest on each support set
_target_: fewshot.methods.transfer.layer_transfer.LayerTransfer
recipes: conservative
copied_blocks: null       # null: all but one; 0 trains from scratch
end: first                # copy the first or the last blocks
tune: false               # the copied blocks move too
inner_steps: 30           # of Adam, on the whole support set
inner_lr: 1e-3
