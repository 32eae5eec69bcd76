"""Comparison methods."""

from textons.models.presets.method import Method

METHODS: tuple[Method, ...] = ()
