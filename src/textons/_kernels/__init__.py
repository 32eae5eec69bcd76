"""Compiled loops: arrays in, arrays out. Callers check shapes, because Numba does not."""
