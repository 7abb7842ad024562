import os
import shutil

import pytest


def require_program(*names):
    """The first of these that is installed. Without one a test is skipped, except in CI, where it fails."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    if found := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
        return found
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
