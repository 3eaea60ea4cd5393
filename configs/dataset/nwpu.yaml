# NWPU VHR-10: 650 aerial images with boxes of ten classes, of which three are novel (detection)
_target_: fewshot.detection.datasets.NWPU
recipes: boxes
