"""What runs a study: the run file, the parts of a declaration, and the one runner of their stages."""
