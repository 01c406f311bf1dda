"""What a run will cost before it starts, and how much of it is stored already."""
