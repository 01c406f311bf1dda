"""Role files and their exact checks, which the role study and the assistant study share."""
