"""Finds the class that a run names. A run never decides which code is imported."""

from pathlib import Path

from plantnet.errors import InputError


def class_named[Base](name: str, base: type[Base], file: Path) -> type[Base]:
    """Among the subclasses that have been imported, the one defined last."""
    known = {kind.__name__: kind for kind in _subclasses(base)}
    if name not in known:
        raise InputError(
            f"{file} needs the class {name}, which is not plantnet's; import its module first, "
            "or for a command, set PLANTNET_IMPORT=MODULE."
        )
    return known[name]


def _subclasses[Base](base: type[Base]) -> list[type[Base]]:
    children = base.__subclasses__()
    return children + [kind for child in children for kind in _subclasses(child)]
