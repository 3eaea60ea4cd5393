# @package _global_
# Our own settings, for about an hour on a CPU
recipe: {budget: short}
