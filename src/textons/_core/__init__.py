"""What every layer shares: errors, types, the stage base class, threads and compilation."""
