"""The run folder and the formats stored in it."""
