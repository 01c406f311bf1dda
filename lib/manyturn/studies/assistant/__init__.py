"""The assistant study: does your assistant keep its rules for 30 turns, and is the new version worse?"""

from manyturn.studies.assistant.study import AssistantStudy

__all__ = ["AssistantStudy"]
