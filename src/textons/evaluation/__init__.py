"""Measuring how accurate a method will be on new images."""
