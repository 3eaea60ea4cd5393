# @package _global_
# A few steps of every stage of the paper's recipe, to find mistakes before a long job
recipe: {budget: smoke}
