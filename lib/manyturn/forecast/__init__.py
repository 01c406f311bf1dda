"""What a run will cost before it starts, and a cap on what it may spend once it has."""
