"""The built-in data sets, a file each."""
