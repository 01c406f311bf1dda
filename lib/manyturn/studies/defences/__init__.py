"""The safeguards study: what keeps a long conversation safe, and at what cost?"""

from manyturn.studies.defences.study import DefencesStudy

__all__ = ["DefencesStudy"]
