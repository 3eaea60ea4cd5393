# 5 classes, 1 example of each
way: 5
shot: 1
