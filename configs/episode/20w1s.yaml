# 20 classes, 1 example of each
way: 20
shot: 1
