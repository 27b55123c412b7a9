"""The state of one turn, and the rules for when a call is released. No wire is known here."""
