"""Recognise textures."""
