# PT-MAP: share the queries evenly among the classes, by optimal transport (transductive)
_target_: fewshot.methods.frozen.pt_map.PTMAP
recipes: {of: finetune, except: [text]}
