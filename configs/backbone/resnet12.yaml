# Four residual blocks, 640 features; wants a GPU
_target_: fewshot.backbones.resnet12.ResNet12
widths: [64, 160, 320, 640]
dropout: 0                # after each block; MetaOptNet has 0.1
drop_block: 5             # in the last two blocks, it drops squares of this side
drop_block_rise: 0        # their share rises from 0 over this many batches; MetaOptNet has 40000
last_pool: true           # false: the last block keeps the size of its map, as DeepBDC has it
pooling: mean             # of the last map: mean, or flatten as MetaOptNet does
