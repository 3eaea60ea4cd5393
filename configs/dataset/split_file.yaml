# Images that one of CoOp's split files lists: dataset.root=FILE.json
_target_: fewshot.data.datasets.own.split_file.SplitFile
