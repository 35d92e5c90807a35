"""Path-level methods. `practice`, `player` and `agent` are shared; the rest are one each."""
