"""Applying a function to many images: on threads, worker processes, a device or a cluster."""
