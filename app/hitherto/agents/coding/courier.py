"""Takes a project's outbox to the server. A hook starts this apart from itself, so that it may take its time."""

import json
import sys
from contextlib import suppress
from itertools import groupby
from operator import itemgetter

from hitherto.agents.coding import state as states
from hitherto.agents.coding.capture import capture
from hitherto.agents.coding.log import log
from hitherto.agents.coding.places import destination
from hitherto.client.connection import Client, connect
from hitherto.client.flows import Target
from hitherto.client.ingesting import Sender
from hitherto.client.transport import Transport
from hitherto.files.notes import Note, NoteMaker, as_id
from hitherto.files.passages import Passage
from hitherto.wire.codec import convert
from hitherto.wire.errors import HithertoError
from hitherto.wire.spaces import Config

_PATIENCE = 2  # seconds; after that the turns wait for the next hook
_BATCH = 500


def deliver(space: str, *, warm_up: bool) -> None:
    """Every conversation is looked at, as one that was killed has had no hook for its last turn."""
    with states.opened() as state:
        states.drop_old(state)
        for (id,) in state.execute("SELECT id FROM conversation WHERE space = ?", [space]).fetchall():
            with suppress(OSError):
                capture(state, space, id)
        if not (warm_up or states.count_waiting(state, space)):
            return
        to = destination()
        with connect(to.where, api_key=to.api_key, retry_seconds=_PATIENCE) as client:
            memory = client.space(space)
            while _send_some(client, state, space):
                pass
            if warm_up:  # the first question would otherwise wait for the server to load its model
                memory.recall("warm up", limit=1)


def _send_some(client: Client[Transport], state: states.State, space: str) -> bool:
    rows = state.execute("SELECT * FROM outbox WHERE space = ? ORDER BY number LIMIT ?", [space, _BATCH]).fetchall()
    if not rows:
        return False
    config: Config = convert(client.execute(space, "inspect")["state"]["config"], Config)
    caller, managed, notes = client.execute("", "whoami"), config.processing != "external", list[Note]()
    for (id, source), run in groupby(rows, itemgetter("conversation", "source")):
        turns = list(run)
        maker = NoteMaker(as_id(source), id, config.intake_screening, managed=managed, user=caller["user_id"])
        maker.ordinals[as_id(id)] = turns[0]["ordinal"]
        made = list(maker.notes(Passage(**json.loads(row["passage"])) for row in turns))
        states.mark_shown(state, id, (note.evidence.id for note in made))  # a fork's are stored in its parent's thread
        notes += made
    sender = Sender(Target(space), caller["principal"], _PATIENCE, lambda _, why: log(f"a turn was left out: {why}"))
    client._transport.run(sender.send(notes))
    state.execute("DELETE FROM outbox WHERE space = ? AND number <= ?", [space, rows[-1]["number"]])
    return True


if __name__ == "__main__":
    try:
        deliver(sys.argv[1], warm_up="--warm-up" in sys.argv[2:])
    except HithertoError as failure:
        log(f"turns of {sys.argv[1]} are waiting: {failure.message}")
