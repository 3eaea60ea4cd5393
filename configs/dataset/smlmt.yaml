# Tasks made from an unlabelled corpus: which word is masked? (text)
_target_: fewshot.data.text.smlmt.SMLMT
recipes: text
ways: [2, 3, 4]           # a training task has one of these numbers of classes
