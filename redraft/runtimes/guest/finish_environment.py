"""The last step of a build, run by the new environment's own Python, on the host or in an image.

Its arguments are the NLTK data that the environment must hold. Standard library only; Python 3.6.
"""

import compileall
import email
import glob
import importlib
import importlib.util
import json
import os
import platform
import re
import sys
import sysconfig


def fetch_nltk_data(names: "list[str]") -> None:
    folder = os.path.join(sys.prefix, "nltk_data")
    for name in names:
        path = os.path.join(folder, name)
        if not (os.path.exists(path) or os.path.exists(f"{path}.zip")):
            nltk = importlib.import_module("nltk")
            nltk.download(os.path.basename(name), folder, quiet=True, raise_on_error=True)


def make_home() -> None:
    """Each program's home starts as a copy of this, or Matplotlib would list the fonts anew."""
    home = os.environ["HOME"] = os.path.join(sys.prefix, "home")
    os.makedirs(home, exist_ok=True)
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "MPLCONFIGDIR"):
        os.environ.pop(name, None)
    if importlib.util.find_spec("matplotlib"):
        importlib.import_module("matplotlib.font_manager")


def write_inventory() -> None:
    packages = sysconfig.get_path("purelib")
    versions = {}
    for path in glob.glob(glob.escape(packages) + "/*.dist-info/METADATA"):
        with open(path, "rb") as about:
            metadata = email.message_from_binary_file(about)
        versions[metadata["Name"].lower()] = metadata["Version"]
    names = filter(str.isidentifier, os.listdir(packages))
    inventory = {
        "versions": {"python": platform.python_version(), **dict(sorted(versions.items()))},
        "modules": sorted(name for name in names if not name.startswith("_")),
    }
    with open(os.path.join(sys.prefix, "inventory.json"), "w") as file:
        json.dump(inventory, file)


if __name__ == "__main__":
    # A sandbox cannot write byte code, so it would compile each module at every import.
    own_tests = re.compile(r"/site-packages/.*/tests/")
    compileall.compile_dir(sysconfig.get_path("purelib"), quiet=2, rx=own_tests, workers=0)
    fetch_nltk_data(sys.argv[1:])
    make_home()
    write_inventory()
