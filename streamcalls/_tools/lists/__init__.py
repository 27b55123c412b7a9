"""Tool lists in each provider's form.

`requests` finds the entries of a list or a request, and `definitions` reads each into a `Definition`. `writing` goes
the other way: `fitting` makes each schema keep the wire's `rules`, and `aliases` names the tools whose own names
break them. `availability` knows which of the declared tools the request lets the model call.
"""
