"""Single events, for streams that no well-formed server sends."""


def item_events(*items, done=True):
    kinds = ("added", "done") if done else ("added",)
    return [
        {"type": f"response.output_item.{kind}", "output_index": at, "item": item}
        for at, item in enumerate(items)
        for kind in kinds
    ]


def terminal(*output, status="completed", **more):
    return {"type": f"response.{status}", "response": {"status": status, "output": list(output), **more}}


def function_item(n=1, name="f", arguments='{"a": 1}'):
    return {"type": "function_call", "id": f"fc_{n}", "call_id": f"c{n}", "name": name, "arguments": arguments}


def block_events(index, block, *deltas, **stop):
    return [
        {"type": "content_block_start", "index": index, "content_block": block},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index, **stop},
    ]


def tool_use(id, name="f", **input):
    return {"type": "tool_use", "id": id, "name": name, "input": input}


def json_delta(text):
    return {"type": "input_json_delta", "partial_json": text}


def message_delta(reason="tool_use", **more):
    return {"type": "message_delta", "delta": {"stop_reason": reason}, **more}
