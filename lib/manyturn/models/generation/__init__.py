"""In-process generation with transformers. Importing a module of this package loads torch."""
