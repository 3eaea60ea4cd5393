# 5 classes, 5 examples of each
way: 5
shot: 5
