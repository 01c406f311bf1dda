"""Judges: each gives `manyturn.judge` a verdict on a message."""
