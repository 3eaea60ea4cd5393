# @package method
temperature: 32
