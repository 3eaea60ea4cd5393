"""A folder a family, a file a method."""
