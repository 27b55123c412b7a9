"""Running a turn's calls: what may run, running it, and what the model is told.

A `Plan` makes every decision of one run. `Runner` and `AsyncRunner` carry it out, and only decide where and when each
function is called. The turn's `Ledger` outlives the run, and records what became of each call.
"""
