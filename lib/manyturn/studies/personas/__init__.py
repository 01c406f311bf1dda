"""The persona study: how well do classifiers hold up on varied comments, written into real threads?"""

from manyturn.studies.personas.study import PersonaStudy

__all__ = ["PersonaStudy"]
