"""In-process generation with transformers. Every module here but `template` loads torch."""
