"""Tool lists in each provider's form.

`requests` finds the entries of a list or a request, and `definitions` reads each into a `Definition`. `writing` goes
the other way. `availability` knows which of the declared tools the request lets the model call.
"""
