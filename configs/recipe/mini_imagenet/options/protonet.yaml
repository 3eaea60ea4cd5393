# @package method
temperature: 64
splits: 16
