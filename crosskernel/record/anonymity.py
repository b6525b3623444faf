"""Keeping folders, and with them users' names, out of records."""

import re
from pathlib import Path, PureWindowsPath

from .schema import Setting

_FOLDERS = re.compile(r"""(?<![\w.])(?:[A-Za-z]:|~)?(?:[\\/][^\s\\/'":]+)+[\\/](?=[^\s\\/])""")


def without_folder(value: Setting) -> Setting:
    """A setting that names a file keeps only the file's name."""
    if isinstance(value, str) and _is_file(value):
        return PureWindowsPath(value).name  # Which splits at both kinds of slash.
    return value


def without_folders(text: str) -> str:
    # The home folder first, since it may hold blanks.
    home = str(Path.home())
    return _FOLDERS.sub("", text.replace(home, "~/home") if len(home) > 1 else text)


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except (OSError, ValueError):
        return False
