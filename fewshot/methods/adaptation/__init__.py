"""Adapting a pretrained model, mostly one of images and text, to a few examples of each class."""
