"""Reading a role file, which may take from another whatever it does not say itself."""

from typing import Any

from manyturn.params import File, Params, load, locate, read_yaml, validate
from manyturn.roles.role import Role


class _Extension(Params):
    extends: File


def read_role(file: str) -> tuple[Role, list[str]]:
    """The role, and the files that it was read from."""
    values = read_yaml(path := locate(file))
    if not (isinstance(values, dict) and "extends" in values):
        return validate(values, Role, str(path)), [file]
    base = validate({"extends": values.pop("extends")}, _Extension, str(path)).extends
    shared = load(locate(base), Role).model_dump(exclude_defaults=True)
    return validate(_merged(shared, values), Role, str(path)), [file, base]


def _merged(base: Any, changes: Any) -> Any:
    """Mappings are joined key by key, and any other value is replaced."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
