"""Plain float64 versions of the fast kernels."""
