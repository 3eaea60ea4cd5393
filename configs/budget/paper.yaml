# @package _global_
# The published settings, with every stage
recipe: {budget: paper}
