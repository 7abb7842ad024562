"""What the hooks remember between runs, in one SQLite file. No memory tool can reach it."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from hitherto.agents.coding.places import state_folder

KEPT_SECONDS = 30 * 86_400  # as long as Claude Code keeps a transcript
_SCHEMA = """
CREATE TABLE IF NOT EXISTS conversation (
    space TEXT, id TEXT, project TEXT, transcript TEXT, active_at REAL,
    brief_owed INTEGER DEFAULT 0,   -- the server did not answer at the start
    read_to INTEGER DEFAULT 0,      -- bytes of the transcript
    turns INTEGER DEFAULT 0,        -- queued so far, which is the next one's ordinal
    recent TEXT DEFAULT '',         -- hashes of the turns that were queued last
    early TEXT,                     -- that of one which came from an event, before the transcript had it
    PRIMARY KEY (space, id));
-- The memories that a conversation has in its context.
CREATE TABLE IF NOT EXISTS shown (conversation TEXT, memory TEXT, PRIMARY KEY (conversation, memory));
-- Turns on their way to the server. They are redacted, and deleted on arrival.
CREATE TABLE IF NOT EXISTS outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    space TEXT, conversation TEXT, source TEXT, ordinal INTEGER, passage TEXT);
CREATE TABLE IF NOT EXISTS request (
    number INTEGER PRIMARY KEY, project TEXT, conversation TEXT, turn TEXT, fingerprint TEXT,
    agent TEXT, tool TEXT, input TEXT, folder TEXT, asked_at REAL,
    automatic INTEGER,              -- approved by a precedent, and not by the user
    outcome TEXT);
CREATE INDEX IF NOT EXISTS request_by_fingerprint ON request (fingerprint);
CREATE INDEX IF NOT EXISTS request_by_conversation ON request (conversation, outcome);
CREATE TABLE IF NOT EXISTS approving (project TEXT PRIMARY KEY);
"""

State = sqlite3.Connection


@contextmanager
def opened() -> Iterator[State]:
    """Each statement commits by itself, except inside `transaction`."""
    with closing(sqlite3.connect(state_folder() / "hooks.sqlite", timeout=5, isolation_level=None)) as state:
        state.row_factory = sqlite3.Row
        state.executescript("PRAGMA secure_delete = on; PRAGMA synchronous = normal;" + _SCHEMA)
        yield state


@contextmanager
def transaction(state: State) -> Iterator[None]:
    state.execute("BEGIN IMMEDIATE")
    with state:
        yield


def note_conversation(state: State, project: str, space: str, id: str, transcript: str | None) -> sqlite3.Row:
    """One that goes on in another space takes its place in the transcript along, so no turn reaches both."""
    moving = "UPDATE OR IGNORE conversation SET project = ?, space = ? WHERE id = ? AND space <> ?"
    state.execute(moving, [project, space, id, space])
    [row] = state.execute(
        """INSERT INTO conversation (project, space, id, transcript, active_at) VALUES (?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET active_at = excluded.active_at,
               transcript = coalesce(excluded.transcript, transcript),
               read_to = CASE WHEN excluded.transcript <> transcript THEN 0 ELSE read_to END
           RETURNING *""",
        [project, space, id, transcript, time.time()],
    )
    conversation: sqlite3.Row = row
    return conversation


def project_of(state: State, conversation: str, of_folder: str) -> str:
    """A command may run in another project's folder, which must not bring that project's precedents into force."""
    known = [project for (project,) in state.execute("SELECT project FROM conversation WHERE id = ?", [conversation])]
    return of_folder if of_folder in known or not known else known[0]


def shown_in(state: State, conversation: str) -> set[str]:
    return {memory for (memory,) in state.execute("SELECT memory FROM shown WHERE conversation = ?", [conversation])}


def mark_shown(state: State, conversation: str, memories: Iterable[str]) -> set[str]:
    """Returns those that were not marked before. Of two hooks that race, only one gets each."""
    with transaction(state):
        statement = "INSERT OR IGNORE INTO shown VALUES (?, ?)"
        return {memory for memory in memories if state.execute(statement, [conversation, memory]).rowcount}


def count_waiting(state: State, space: str) -> int:
    return int(state.execute("SELECT count(*) FROM outbox WHERE space = ?", [space]).fetchone()[0])


def drop_old(state: State) -> None:
    before = time.time() - KEPT_SECONDS
    state.execute("DELETE FROM conversation WHERE active_at < ?", [before])
    state.execute("DELETE FROM shown WHERE conversation NOT IN (SELECT id FROM conversation)")
