"""The two failures that a user is expected to fix. Anything else that is raised is a bug."""


class InputError(ValueError):
    """A file or an argument is wrong. The message names the place and the fix."""


class ModelError(RuntimeError):
    """A model cannot answer at all, so the run stops. Stored replies are kept, and a rerun resumes."""
