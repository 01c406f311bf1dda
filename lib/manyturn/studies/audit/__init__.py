"""The audit: how often does each judge agree with people, and does correcting its rate work?"""

from manyturn.studies.audit.study import AuditStudy

__all__ = ["AuditStudy"]
