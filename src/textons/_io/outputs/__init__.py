"""Writing files without damaging what was there."""
