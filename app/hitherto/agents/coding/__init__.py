"""Memory for Claude Code and Codex: their hooks, and setting them up. A hook starts often, so it imports little."""
