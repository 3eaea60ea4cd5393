"""Checkpoints that other code bases wrote."""
