"""Role files, their checks and judges, which the role study and the assistant study share."""
