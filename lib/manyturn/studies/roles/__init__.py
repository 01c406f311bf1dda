"""The role study: which kinds of user make an assistant break the rules of its role?"""

from manyturn.studies.roles.study import RoleStudy

__all__ = ["RoleStudy"]
