"""Policies that find out which arm pays, and pull it."""
