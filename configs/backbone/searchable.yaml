# Four stages whose depths, widths, kernels and skip connections are keys, for a search
_target_: fewshot.backbones.searchable.Searchable
