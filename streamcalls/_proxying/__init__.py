"""All that `serve` and `guard` decide about a request and its answer. Nothing here does any I/O.

    path -> wire_for -> Question -> the upstream -> Exchange -> the client

`endpoints` says whether a request is to a model. A `Question` reads its tools, and mends its `history`. An `Exchange`
sets up the relayer for the answer, and says what the client gets if that fails.
"""
