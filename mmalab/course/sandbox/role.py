"""What a judge's process and a student's have in common."""

import sys
from importlib.machinery import SourceFileLoader


class Role:
    """Its public methods are the jobs that a worker can be asked for."""

    def module_files(self) -> list[str]:
        """The Python files that the process has loaded. A judge's checks came as text, and are not listed."""
        loaders = (getattr(module, "__loader__", None) for module in list(sys.modules.values()))
        return [loader.path for loader in loaders if isinstance(loader, SourceFileLoader)]
