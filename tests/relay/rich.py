"""Well-formed responses with all that each wire can hold. A maker takes a `Random`, and gives (events, whole)."""

import json
from base64 import b64encode

# These are the words of the SDKs' types, and a test in `test_sameness.py` keeps them so.
CHAT_STOPS = ["stop", "length", "content_filter"]
ANTHROPIC_STOPS = [
    "end_turn",
    "max_tokens",
    "stop_sequence",
    "pause_turn",
    "server_timeout",
    "compaction",
    "refusal",
    "model_context_window_exceeded",
    "schema_enforcement_failed",
]
INCOMPLETE_REASONS = [
    "max_output_tokens",
    "max_messages",
    "content_filter",
    "steered",
    "reasoning_deadline_exceeded",
    "a_new_reason",
]
LINK = {"url": "https://example.com", "title": "A page", "start_index": 0, "end_index": 1}
UNKNOWN = {"x_trace": {"hops": [{"type": "dysfunctional_node"}], "region": "north"}}


def words(random):
    return random.choices(["Rain ", "at ", "noon", "noon", ".\n", "é", "😀", " "], k=random.randint(1, 4))


def arguments(random):
    """A call's arguments, and the pieces of their text."""
    value = {"a": "".join(words(random))}
    text = json.dumps(value)
    return value, [text[at : at + 5] for at in range(0, len(text), 5)]


def logprobs(tokens):
    return [{"token": token, "logprob": -0.5, "bytes": list(token.encode()), "top_logprobs": []} for token in tokens]


def interleaved(random, lists):
    turns = [iterator for listed in lists for iterator in [iter(listed)] * len(listed)]
    random.shuffle(turns)
    return [next(iterator) for iterator in turns]


# Chat Completions


def chat(random):
    head = {"id": "c1", "created": random.choice([0, 7]), "model": "m", "service_tier": "flex", **UNKNOWN}
    made = [chat_choice(random, index) for index in range(random.randint(1, 3))]
    openings = [pieces[0] for pieces, _ in made]
    pieces = [*openings, *interleaved(random, [pieces[1:] for pieces, _ in made])]
    usage = {"prompt_tokens": 3, "completion_tokens": 9, "total_tokens": 12, "cost": 0.5}
    chunk = head | {"object": "chat.completion.chunk"}
    events = [*(chunk | {"choices": [piece]} for piece in pieces), chunk | {"choices": [], "usage": usage}]
    return events, head | {"object": "chat.completion", "choices": [whole for _, whole in made], "usage": usage}


def chat_choice(random, index):
    message, pieces = {"role": "assistant", "content": None}, []
    whole = {"index": index, "message": message, "finish_reason": random.choice(CHAT_STOPS)}

    def add(delta, **more):
        pieces.append({"index": index, "delta": delta, "finish_reason": None, **more})

    add({"role": "assistant"})
    if random.random() < 0.5:
        thoughts, detail = words(random), {"type": "reasoning.text", "index": 0, "format": "f1"}
        for text in thoughts:
            add({"reasoning": text, "reasoning_details": [detail | {"text": text}]})
        add({"reasoning_details": [detail | {"signature": "c2ln"}]})
        message["reasoning"] = "".join(thoughts)
        message["reasoning_details"] = [detail | {"text": "".join(thoughts), "signature": "c2ln"}]
    if random.random() < 0.3:
        ran = {"index": 0, "type": "search", "arguments": "{}"}
        add({"executed_tools": [ran]})
        add({"executed_tools": [ran | {"output": "Found."}]})
        message["executed_tools"] = [ran | {"output": "Found."}]
    key, tokens = random.choice(["content", "content", "refusal", "audio"]), words(random)
    if key == "audio":
        for text in tokens:
            add({"audio": {"id": "a1", "transcript": text, "data": b64encode(text.encode()).decode()}})
        speech = "".join(tokens)
        message["audio"] = {"id": "a1", "transcript": speech, "data": b64encode(speech.encode()).decode()}
    else:
        for text in tokens:
            add({key: text}, logprobs={"content": None, "refusal": None, key: logprobs([text])})
        message[key], whole["logprobs"] = "".join(tokens), {"content": None, "refusal": None, key: logprobs(tokens)}
    if key == "content" and random.random() < 0.5:
        message["annotations"] = [{"type": "url_citation", "url_citation": LINK}] * 2
        for note in message["annotations"]:
            add({"annotations": [note]})
    for at in range(random.randint(0, 2) if key == "content" else 0):
        _, fragments = arguments(random)
        call = {"id": f"call_{index}{at}", "type": "function", "extra_content": {"google": {"thought_signature": "c2"}}}
        add({"tool_calls": [call | {"index": at, "function": {"name": "f", "arguments": ""}}]})
        for text in fragments:
            add({"tool_calls": [{"index": at, "function": {"arguments": text}}]})
        message.setdefault("tool_calls", []).append(call | {"function": {"name": "f", "arguments": "".join(fragments)}})
        whole["finish_reason"] = "tool_calls"
    add({}, finish_reason=whole["finish_reason"], stop_reason=7)
    return pieces, whole | {"stop_reason": 7}


# Responses


def responses(random):
    makers = random.choices([reasoning_item, message_item, mcp_item, search_item, call_item], k=random.randint(1, 5))
    usage = {"input_tokens": 3, "output_tokens": 9, "total_tokens": 12, "input_tokens_details": {"cached_tokens": 1}}
    head = {"id": "resp_1", "object": "response", "created_at": 7, "model": "m", "incomplete_details": None, **UNKNOWN}
    opening = head | {"status": "in_progress", "output": [], "usage": None}
    events = [{"type": f"response.{kind}", "response": opening} for kind in ("created", "in_progress")]
    output = []
    for index, maker in enumerate(makers):
        item, blank, between = maker(random, index)
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | blank})
        for kind, event in between:
            events.append({"type": f"response.{kind}", "output_index": index, "item_id": item["id"], **event})
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
        events += random.choice([[], [{"type": "keepalive"}], [{"type": "response.novelty", **UNKNOWN}]])
        output.append(item | {"encrypted_content": "anew"} if "encrypted_content" in item else item)
    whole = head | {"status": "completed", "output": output, "usage": usage}
    refuses = any(part["type"] == "refusal" for item in output for part in item.get("content", ()))
    if refuses and call_item in makers:  # No call follows a refusal.
        return responses(random)
    if call_item not in makers and random.random() < 0.6:
        whole |= {"status": "incomplete", "incomplete_details": {"reason": random.choice(INCOMPLETE_REASONS)}}
    events.append({"type": f"response.{whole['status']}", "response": whole})
    return [event | {"sequence_number": at} for at, event in enumerate(events)], whole


def part_events(part, pieces, where):
    kind, key = part["type"], "refusal" if part["type"] == "refusal" else "text"
    prose, holder = ("reasoning_summary_text", "reasoning_summary") if kind == "summary_text" else (kind, "content")
    is_text = kind == "output_text"
    blank = part | {key: ""} | ({"annotations": [], "logprobs": []} if is_text else {})
    yield f"{holder}_part.added", where | {"part": blank}
    for text in pieces:
        yield f"{prose}.delta", where | {"delta": text} | ({"logprobs": logprobs([text])} if is_text else {})
    if not is_text:
        yield f"{prose}.delta", where | {"delta": "", "obfuscation": "k3"}
    for at, note in enumerate(part.get("annotations", ())):
        yield "output_text.annotation.added", where | {"annotation_index": at, "annotation": note}
    yield f"{prose}.done", where | {key: part[key]}
    yield f"{holder}_part.done", where | {"part": part}


def reasoning_item(random, index):
    item, between = {"type": "reasoning", "id": f"rs_{index}", "encrypted_content": "sealed"}, []
    for key, kind in (("summary", "summary_text"), ("content", "reasoning_text")):
        item[key] = []
        for at in range(random.randint(0, 2)):
            pieces = words(random)
            item[key].append({"type": kind, "text": "".join(pieces)})
            between += part_events(item[key][-1], pieces, {f"{key}_index": at})
    return item, {"summary": [], "content": []}, between


def message_item(random, index):
    item = {"type": "message", "id": f"msg_{index}", "role": "assistant", "status": "completed", "phase": "commentary"}
    content, between = [], []
    for at in range(random.randint(1, 2)):
        pieces = words(random)
        notes = [{"type": "url_citation", **LINK}] * random.randint(0, 2)
        text = {"type": "output_text", "text": "".join(pieces), "annotations": notes, "logprobs": logprobs(pieces)}
        content.append(text if random.random() < 0.8 else {"type": "refusal", "refusal": "".join(pieces)})
        between += part_events(content[-1], pieces, {"content_index": at})
    return item | {"content": content}, {"content": [], "status": "in_progress"}, between


def argument_events(kind, fragments):
    deltas = [(f"{kind}_arguments.delta", {"delta": text}) for text in fragments]
    return [*deltas, (f"{kind}_arguments.done", {"arguments": "".join(fragments)})]


def mcp_item(random, index):
    _, fragments = arguments(random)
    item = {"type": "mcp_call", "id": f"mcp_{index}", "name": "g", "server_label": "s", "output": "Done."}
    between = [*argument_events("mcp_call", fragments), ("mcp_call.completed", {})]
    return item | {"arguments": "".join(fragments)}, {"arguments": "", "output": None}, between


def search_item(random, index):
    item = {"type": "web_search_call", "id": f"ws_{index}", "status": "completed", "action": {"type": "search"}}
    return item, {"status": "in_progress"}, [("web_search_call.searching", {}), ("web_search_call.completed", {})]


def call_item(random, index):
    _, fragments = arguments(random)
    item = {"type": "function_call", "id": f"fc_{index}", "call_id": f"call_{index}", "name": "f", **UNKNOWN}
    item |= {"arguments": "".join(fragments), "status": "completed"}
    return item, {"arguments": "", "status": "in_progress"}, argument_events("function_call", fragments)


# Anthropic


def anthropic(random):
    makers = [thinking_block, text_block, hosted_block, sealed_block, compaction_block, call_block]
    makers = random.choices(makers, k=random.randint(1, 5))
    reason = "tool_use" if call_block in makers else random.choice(ANTHROPIC_STOPS)
    ending = {"stop_reason": reason, "stop_sequence": "END" if reason == "stop_sequence" else None}
    ending["container"] = {"id": "box_1", "expires_at": "2030-01-01T00:00:00Z"}
    head = {"type": "message", "id": "msg_1", "role": "assistant", "model": "m", **UNKNOWN}
    first, last = {"input_tokens": 3, "output_tokens": 1, "service_tier": "standard"}, {"output_tokens": 9}
    opening = head | {"content": [], "stop_reason": None, "stop_sequence": None, "usage": first}
    events, content = [{"type": "message_start", "message": opening}], []
    for index, maker in enumerate(makers):
        block, blank, deltas = maker(random, index)
        content.append(block)
        events.append({"type": "content_block_start", "index": index, "content_block": block | blank})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
        events += random.choice([[], [{"type": "ping"}], [{"type": "novelty", "delta": 1, "content_block": 2}]])
    edits = {"context_management": {"applied_edits": []}}
    events += [{"type": "message_delta", "delta": ending, "usage": last, **edits}, {"type": "message_stop"}]
    return events, head | ending | edits | {"content": content, "usage": first | last}


def thinking_block(random, index):
    pieces = words(random)
    deltas = [{"type": "thinking_delta", "thinking": text, "estimated_tokens": 5} for text in [*pieces, ""]]
    block = {"type": "thinking", "thinking": "".join(pieces), "signature": "c2ln"}
    return block, {"thinking": "", "signature": ""}, [*deltas, {"type": "signature_delta", "signature": "c2ln"}]


def text_block(random, index):
    pieces = words(random)
    cited = {"type": "web_search_result_location", "cited_text": "Rain", "encrypted_index": "e", "url": LINK["url"]}
    citations = [cited] * random.randint(0, 2)
    deltas = [{"type": "citations_delta", "citation": citation} for citation in citations]
    deltas += [{"type": "text_delta", "text": text} for text in pieces]
    block = {"type": "text", "text": "".join(pieces), "citations": citations}
    return block, {"text": "", "citations": []}, deltas


def using(random, block):
    value, fragments = arguments(random)
    deltas = [{"type": "input_json_delta", "partial_json": text} for text in ["", *fragments]]
    return block | {"input": value}, {"input": {}}, deltas


def hosted_block(random, index):
    kind = random.choice(["server_tool_use", "mcp_tool_use"])
    return using(random, {"type": kind, "id": f"srvtoolu_{index}", "name": "web_search"})


def call_block(random, index):
    return using(random, {"type": "tool_use", "id": f"toolu_{index}", "name": "f", "caller": {"type": "direct"}})


def sealed_block(random, index):
    result = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_0", "content": []}
    return random.choice([result, {"type": "redacted_thinking", "data": "sealed"}]), {}, []


def compaction_block(random, index):
    block = {"type": "compaction", "content": "".join(words(random))}
    return block, {"content": None}, [block | {"type": "compaction_delta"}]


MAKERS = {"openai-chat": chat, "openai-responses": responses, "anthropic": anthropic}
