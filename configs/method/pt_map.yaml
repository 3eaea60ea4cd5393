# PT-MAP: share the queries evenly among the classes, by optimal transport (transductive)
_target_: fewshot.methods.frozen.pt_map.PTMAP
recipes: {of: finetune, except: [text]}
power: 0.5
scale: 10                 # multiplies the squared distances
rate: 0.2                 # at which the centres move
iterations: 20
