"""A private PostgreSQL, Valkey and worker, for running with nothing else installed."""

from importlib.util import find_spec

from hitherto.wire.errors import setup_error

if not find_spec("fcntl"):  # every way to the stack leads through here, and none is imported before it is needed
    raise setup_error(
        "Hitherto's server and its embedded stack do not run on Windows. Run the server under WSL, in Docker or on "
        "another machine, and give its URL, such as in HITHERTO_URL"
    )
