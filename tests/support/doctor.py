"""`hitherto doctor`, without a process."""

import asyncio
from unittest.mock import patch

from hitherto.cli import doctor
from hitherto.settings import Settings


def findings(server=None, **settings):
    """As the command prints them, less those about the coding agents of whoever runs the tests."""

    async def examine():
        return [f"{severity} {message}" async for severity, message in doctor.examine(Settings(**settings), server)]

    with patch.object(doctor, "examine_agents", list):
        return "\n".join(asyncio.run(examine()))
