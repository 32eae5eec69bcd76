"""The parts of everything.py: inputs, commands, measuring a process, and tables."""
