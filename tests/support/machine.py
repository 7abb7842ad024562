import os
import shutil

import pytest


def require_program(*names):
    """The first of these that is installed. Without one a test is skipped, except in CI, where it fails."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    if found := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
        return found
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


def certify(key, certificate):
    """A command that makes a self-signed certificate for 127.0.0.1."""
    options = (
        "-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    return ["openssl", "req", *options.split(), "-keyout", key, "-out", certificate]
