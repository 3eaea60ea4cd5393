# 20 classes, 5 examples of each
way: 20
shot: 5
