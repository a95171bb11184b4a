"""Has pytest and unittest record their results, if this process comes to import them.

The files of this folder run on the project's own Python, which may be as old as 3.6.
"""

import importlib
import os
import sys

TYPE_CHECKING = False  # Every Python process loads this file, and typing is slow to import.
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_HOOKS = {"_pytest.config": "_redraft_pytest", "unittest.runner": "_redraft_unittest"}


class _Finder:
    """Lets the other finders find a runner, and installs its hook once it is loaded."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Any":
        hook = _HOOKS.pop(name, None)
        if hook is None:
            return None
        from importlib.util import find_spec

        spec: Any = find_spec(name)
        if spec is None:
            return None
        load = spec.loader.exec_module

        def exec_module(module: "Any") -> None:
            load(module)
            if module.__name__ == name:
                # A script may have replaced the path by now.
                sys.path.append(_HERE)
                try:
                    importlib.import_module(hook).install(module)
                finally:
                    sys.path.remove(_HERE)

        spec.loader.exec_module = exec_module
        return spec


def _give_way() -> None:
    """Leaves the path as the project set it, and runs the file that this one has hidden."""
    sys.path[:] = [folder for folder in sys.path if folder != _HERE]
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = this


sys.meta_path.insert(0, _Finder())
_give_way()
