"""SDK objects that are made just before they are read, as a client makes them, with the clock stopped meanwhile.

Thousands of ready-made ones do not fit in the processor's cache, so reading those mostly measures the memory.
"""

import time
from itertools import chain

from openai.types.chat import ChatCompletionChunk

from tests.support.wires import cut

BATCH = 64  # About what one read from the network holds.
_stopped_for = 0.0


def clock():
    return time.perf_counter() - _stopped_for


def objects(events):
    def batches():
        global _stopped_for
        for batch in (*cut(events, BATCH), []):  # The empty one frees the last objects, also off the clock.
            start = time.perf_counter()
            made = [ChatCompletionChunk.construct(**event) for event in batch]
            _stopped_for += time.perf_counter() - start
            yield made

    return chain.from_iterable(batches())
