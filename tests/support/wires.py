"""Well-formed servers: one turn as each wire streams it, and as it sends it whole. The benchmarks use these too."""

import json
import struct
import zlib
from base64 import b64encode
from dataclasses import dataclass, field


def cut(text, size=4):
    return [text[at : at + size] for at in range(0, len(text), size)]


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


@dataclass
class Script:
    """What the model says. Each call is a name and its arguments."""

    calls: list = field(default_factory=list)
    text: str = ""
    reasoning: str = ""
    cut: object = cut

    def numbered(self):
        return [(at, f"call_{at}", name, arguments) for at, (name, arguments) in enumerate(self.calls)]


CHAT_ENVELOPE = {
    "id": "chatcmpl-Bq3n7Yw1xTz0aLk5Rj8Ue2Hd9Mc4V",
    "object": "chat.completion.chunk",
    "created": 1790000000,
    "model": "gpt-4.1-2025-04-14",
    "service_tier": "default",
    "system_fingerprint": "fp_51e1070cf2",
}
CHAT_USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


def chunk(finish=None, **delta):
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
    return {**CHAT_ENVELOPE, "choices": [choice], "usage": None, "obfuscation": "k3Zp"}


def piece(arguments=None, name=None, id=None, index=0, **more):
    """A chunk with one tool-call delta. What is None is left out."""
    function = {key: value for key, value in {"name": name, "arguments": arguments}.items() if value is not None}
    entry = {"index": index, "id": id, "type": "function" if id else None, "function": function, **more}
    return chunk(tool_calls=[{key: value for key, value in entry.items() if value is not None}])


USAGE_CHUNK = {**CHAT_ENVELOPE, "choices": [], "usage": CHAT_USAGE}


def chat_events(script):
    yield chunk(role="assistant", content=None)
    yield from (chunk(reasoning_content=text) for text in script.cut(script.reasoning))
    yield from (chunk(content=text) for text in script.cut(script.text))
    for at, id, name, arguments in script.numbered():
        yield piece("", name, id, at)
        yield from (piece(text, index=at) for text in script.cut(dumps(arguments)))
    yield chunk("tool_calls" if script.calls else "stop")
    yield USAGE_CHUNK


def function_calls(script):
    return [
        {"id": id, "type": "function", "function": {"name": name, "arguments": dumps(arguments)}}
        for _, id, name, arguments in script.numbered()
    ]


def chat_response(script):
    message = {"role": "assistant", "content": script.text or None, "tool_calls": function_calls(script) or None}
    message |= {"reasoning_content": script.reasoning} if script.reasoning else {}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if script.calls else "stop"}
    return {**CHAT_ENVELOPE, "object": "chat.completion", "choices": [choice], "usage": CHAT_USAGE}


def responses_response(script):
    output = []
    if script.reasoning:
        summary = [{"type": "summary_text", "text": script.reasoning}]
        output.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE})
    if script.text:
        content = [{"type": "output_text", "text": script.text, "annotations": []}]
        output.append(
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
        )
    for at, id, name, arguments in script.numbered():
        item = {"type": "function_call", "id": f"fc_{at}", "call_id": id, "name": name, "status": "completed"}
        output.append(item | {"arguments": dumps(arguments)})
    usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}
    return {"id": "resp_1", "object": "response", "status": "completed", "output": output, "usage": usage}


def responses_events(script):
    response = responses_response(script)
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    for at, item in enumerate(response["output"]):
        where = {"output_index": at, "item_id": item["id"], "sequence_number": 1}
        empty, kind, text = {
            "reasoning": ({"summary": [], "encrypted_content": "partial"}, "reasoning_summary_text", script.reasoning),
            "message": ({"content": []}, "output_text", script.text),
            "function_call": ({"arguments": ""}, "function_call_arguments", item.get("arguments")),
        }[item["type"]]
        yield {"type": "response.output_item.added", "output_index": at, "item": item | empty}
        if item["type"] == "message":
            where |= {"content_index": 0, "logprobs": []}
            yield {"type": "response.content_part.added", **where, "part": item["content"][0] | {"text": ""}}
        yield from ({"type": f"response.{kind}.delta", **where, "delta": part} for part in script.cut(text))
        if item["type"] == "function_call":
            yield {"type": f"response.{kind}.done", **where, "arguments": text}
        yield {"type": "response.output_item.done", "output_index": at, "item": item}
    yield {"type": "response.completed", "response": response}


# Base64 with both of the characters in which the two alphabets differ.
SIGNATURE = "c2ln+/8A"


def anthropic_response(script):
    content = [{"type": "thinking", "thinking": script.reasoning, "signature": SIGNATURE}] if script.reasoning else []
    content += [{"type": "text", "text": script.text}] if script.text else []
    content += [
        {"type": "tool_use", "id": id, "name": name, "input": value} for _, id, name, value in script.numbered()
    ]
    ending = {"stop_reason": "tool_use" if script.calls else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 8, "cache_read_input_tokens": 3, "output_tokens": 7}
    return {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "model": "m",
        "content": content,
        "usage": usage,
        **ending,
    }


def anthropic_events(script):
    response = anthropic_response(script)
    yield {"type": "message_start", "message": response | {"content": [], "stop_reason": None}}
    for at, block in enumerate(response["content"]):
        empty, kind, key, text = {
            "thinking": ({"thinking": "", "signature": ""}, "thinking_delta", "thinking", script.reasoning),
            "text": ({"text": ""}, "text_delta", "text", script.text),
            "tool_use": ({"input": {}}, "input_json_delta", "partial_json", dumps(block.get("input"))),
        }[block["type"]]
        yield {"type": "content_block_start", "index": at, "content_block": block | empty}
        deltas = [{"type": kind, key: part} for part in script.cut(text)]
        deltas += [{"type": "signature_delta", "signature": SIGNATURE}] if "signature" in block else []
        yield from ({"type": "content_block_delta", "index": at, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": at}
    yield {"type": "message_delta", "delta": {"stop_reason": response["stop_reason"]}, "usage": {"output_tokens": 7}}
    yield {"type": "message_stop"}


GEMINI_USAGE = {"promptTokenCount": 11, "candidatesTokenCount": 5, "thoughtsTokenCount": 2}


def candidate(*parts, finish=None):
    ending = {"finishReason": finish} if finish else {}
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **ending}], "modelVersion": "gemini-3"}


def leaves(value, path="$"):
    if isinstance(value, dict) and value:
        for key, member in value.items():
            yield from leaves(member, f"{path}.{key}" if key.isidentifier() else f"{path}[{json.dumps(key)}]")
    elif isinstance(value, list) and value:
        for at, member in enumerate(value):
            yield from leaves(member, f"{path}[{at}]")
    else:
        yield path, value


def fits_paths(value):
    """Paths cannot carry an empty container, and their numbers are doubles."""
    if isinstance(value, float):
        return not value.is_integer()
    return abs(value) <= 2**53 if isinstance(value, int) else not isinstance(value, (dict, list))


def partial_args(arguments, cut):
    for path, value in leaves(arguments):
        if isinstance(value, str):
            yield from ({"jsonPath": path, "stringValue": part, "willContinue": True} for part in cut(value))
        kind = {str: "stringValue", bool: "boolValue", type(None): "nullValue"}.get(type(value), "numberValue")
        yield {"jsonPath": path, kind: "" if isinstance(value, str) else value}


def gemini_calls(script):
    for at, id, name, arguments in script.numbered():
        signed = {"thoughtSignature": SIGNATURE} if script.reasoning and not at else {}
        yield {"functionCall": {"id": id, "name": name, "args": arguments}, **signed}


def gemini_events(script):
    yield from (candidate({"text": text, "thought": True}) for text in script.cut(script.reasoning))
    yield from (candidate({"text": text}) for text in script.cut(script.text))
    for part in gemini_calls(script):
        call = part["functionCall"]
        if not all(fits_paths(value) for _, value in leaves(call["args"])):
            yield candidate(part)
            continue
        yield candidate(part | {"functionCall": {"id": call["id"], "name": call["name"], "willContinue": True}})
        for entry in partial_args(call["args"], script.cut):
            yield candidate({"functionCall": {"partialArgs": [entry], "willContinue": True}})
        yield candidate({"functionCall": {}})
    yield candidate({"text": ""}, finish="STOP") | {"usageMetadata": GEMINI_USAGE}


def gemini_response(script):
    prose = [part for part in ({"text": script.reasoning, "thought": True}, {"text": script.text}) if part["text"]]
    return candidate(*prose, *gemini_calls(script), finish="STOP") | {"usageMetadata": GEMINI_USAGE}


BEDROCK_USAGE = {"usage": {"inputTokens": 11, "outputTokens": 7, "totalTokens": 18}, "metrics": {"latencyMs": 1}}


def bedrock_response(script):
    reasoning = {"reasoningContent": {"reasoningText": {"text": script.reasoning, "signature": SIGNATURE}}}
    content = [reasoning] * bool(script.reasoning) + [{"text": script.text}] * bool(script.text)
    content += [
        {"toolUse": {"toolUseId": id, "name": name, "input": value}} for _, id, name, value in script.numbered()
    ]
    output = {"message": {"role": "assistant", "content": content}}
    return {"output": output, "stopReason": "tool_use" if script.calls else "end_turn", **BEDROCK_USAGE}


def bedrock_events(script):
    response = bedrock_response(script)
    yield {"messageStart": {"role": "assistant"}}
    for at, block in enumerate(response["output"]["message"]["content"]):
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            yield {"contentBlockStart": {"contentBlockIndex": at, "start": start}}
            deltas = [{"toolUse": {"input": part}} for part in script.cut(dumps(use["input"]))]
        elif "text" in block:
            deltas = [{"text": part} for part in script.cut(script.text)]
        else:
            parts = [*({"text": part} for part in script.cut(script.reasoning)), {"signature": SIGNATURE}]
            deltas = [{"reasoningContent": part} for part in parts]
        yield from ({"contentBlockDelta": {"contentBlockIndex": at, "delta": delta}} for delta in deltas)
        yield {"contentBlockStop": {"contentBlockIndex": at}}
    yield {"messageStop": {"stopReason": response["stopReason"]}}
    yield {"metadata": BEDROCK_USAGE}


def cohere_ending(script):
    usage = {"tokens": {"input_tokens": 11, "output_tokens": 7}}
    return {"finish_reason": "TOOL_CALL" if script.calls else "COMPLETE", "usage": usage}


def cohere_events(script):
    def event(kind, index=0, **message):
        return {"type": kind, "index": index, "delta": {"message": message}}

    yield {"type": "message-start", "id": "c_1", "delta": {"message": {"role": "assistant"}}}
    yield from (event("content-delta", content={"thinking": part}) for part in script.cut(script.reasoning))
    yield from (event("content-delta", 1, content={"text": part}) for part in script.cut(script.text))
    for at, call in enumerate(function_calls(script)):
        yield event("tool-call-start", at, tool_calls=call | {"function": call["function"] | {"arguments": ""}})
        for part in script.cut(call["function"]["arguments"]):
            yield event("tool-call-delta", at, tool_calls={"function": {"arguments": part}})
        yield {"type": "tool-call-end", "index": at}
    yield {"type": "message-end", "delta": cohere_ending(script)}


def cohere_response(script):
    content = [{"type": "thinking", "thinking": script.reasoning}, {"type": "text", "text": script.text}]
    message = {"role": "assistant", "content": content, "tool_calls": function_calls(script)}
    return {"id": "c_1", "message": message, **cohere_ending(script)}


OLLAMA_ENDING = {"done": True, "done_reason": "stop", "prompt_eval_count": 11, "eval_count": 7}


def ollama_line(**message):
    message = {"role": "assistant", "content": "", **message}
    return {"model": "qwen3", "created_at": "2026-05-01T10:00:00.123456Z", "message": message, "done": False}


def ollama_calls(script):
    return [{"id": id, "function": {"name": name, "arguments": value}} for _, id, name, value in script.numbered()]


def ollama_events(script):
    yield from (ollama_line(thinking=part) for part in script.cut(script.reasoning))
    yield from (ollama_line(content=part) for part in script.cut(script.text))
    yield from (ollama_line(tool_calls=[call]) for call in ollama_calls(script))
    yield ollama_line() | OLLAMA_ENDING


def ollama_response(script):
    return ollama_line(content=script.text, thinking=script.reasoning, tool_calls=ollama_calls(script)) | OLLAMA_ENDING


INTERACTION_USAGE = {"total_input_tokens": 11, "total_output_tokens": 5, "total_thought_tokens": 2, "total_tokens": 18}


def interactions_response(script):
    thought = {"type": "thought", "signature": SIGNATURE, "summary": [{"type": "text", "text": script.reasoning}]}
    output = {"type": "model_output", "content": [{"type": "text", "text": script.text}]}
    steps = [thought] * bool(script.reasoning) + [output] * bool(script.text)
    steps += [
        {"type": "function_call", "id": id, "name": name, "arguments": value}
        for _, id, name, value in script.numbered()
    ]
    ending = {"status": "requires_action" if script.calls else "completed", "usage": INTERACTION_USAGE}
    return {"id": "v1_a", "object": "interaction", "model": "gemini-3", "steps": steps, **ending}


def step_events(index, step, *deltas):
    yield {"event_type": "step.start", "index": index, "step": step}
    yield from ({"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas)
    yield {"event_type": "step.stop", "index": index}


def interactions_events(script):
    interaction = interactions_response(script)
    steps = interaction.pop("steps")
    opening = {key: interaction[key] for key in ("id", "object", "model")} | {"status": "in_progress"}
    yield {"event_type": "interaction.created", "interaction": opening}
    for at, step in enumerate(steps):
        start = {"type": step["type"]}
        if step["type"] == "thought":
            texts = [{"type": "text", "text": part} for part in script.cut(script.reasoning)]
            deltas = [{"type": "thought_summary", "content": text} for text in texts]
            deltas.append({"type": "thought_signature", "signature": SIGNATURE})
        elif step["type"] == "model_output":
            deltas = [{"type": "text", "text": part} for part in script.cut(script.text)]
        else:
            start = step | {"arguments": {}}
            deltas = [{"type": "arguments_delta", "arguments": part} for part in script.cut(dumps(step["arguments"]))]
        yield from step_events(at, start, *deltas)
    yield {"event_type": "interaction.completed", "interaction": interaction}


def realtime_response(script, id="resp_1"):
    """The model speaks its text, and Realtime shows no reasoning."""
    speech = [{"type": "output_audio", "transcript": script.text}]
    output = [{"type": "message", "id": "item_m", "role": "assistant", "content": speech}] * bool(script.text)
    output += [
        {"type": "function_call", "id": f"item_{at}", "call_id": call_id, "name": name, "arguments": dumps(value)}
        for at, call_id, name, value in script.numbered()
    ]
    ending = {"status": "completed", "usage": {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}}
    output = [item | {"status": "completed"} for item in output]
    return {"id": id, "object": "realtime.response", "output": output, **ending}


def realtime_events(script, id="resp_1"):
    def event(kind, **fields):
        return {"type": f"response.{kind}", "event_id": "event_Bq3n7Yw1xTz0aLk5Rj8Ue", **fields}

    response = realtime_response(script, id)
    yield event("created", response=response | {"status": "in_progress", "output": [], "usage": None})
    for at, item in enumerate(response["output"]):
        where = {"response_id": id, "output_index": at}
        inside = where | {"item_id": item["id"]}
        empty = {"content": []} if item["type"] == "message" else {"arguments": ""}
        yield event("output_item.added", **where, item=item | empty | {"status": "in_progress"})
        if item["type"] == "message":
            for part in script.cut(script.text):
                yield event("output_audio_transcript.delta", **inside, content_index=0, delta=part)
            yield event("output_audio.delta", **inside, content_index=0, delta="AAAA")
        else:
            inside["call_id"] = item["call_id"]
            for part in script.cut(item["arguments"]):
                yield event("function_call_arguments.delta", **inside, delta=part)
            yield event("function_call_arguments.done", **inside, arguments=item["arguments"])
        yield event("output_item.done", **where, item=item)
    yield event("done", response=response)


def reasoning_shown(wire, script):
    return "" if wire == "openai-realtime" else script.reasoning


SERVERS = {
    "openai-chat": (chat_events, chat_response),
    "openai-responses": (responses_events, responses_response),
    "anthropic": (anthropic_events, anthropic_response),
    "gemini": (gemini_events, gemini_response),
    "bedrock-converse": (bedrock_events, bedrock_response),
    "cohere": (cohere_events, cohere_response),
    "ollama": (ollama_events, ollama_response),
    "gemini-interactions": (interactions_events, interactions_response),
    "openai-realtime": (realtime_events, realtime_response),
}
WIRES = list(SERVERS)


def events_of(wire, script):
    return list(SERVERS[wire][0](script))


def response_of(wire, script):
    return SERVERS[wire][1](script)


def compact(event):
    return json.dumps(event, separators=(",", ":"), ensure_ascii=False).encode("utf-8", "backslashreplace")


def frame(payload, headers):
    block = b"".join(
        bytes([len(name)]) + name.encode() + b"\x07" + struct.pack(">H", len(value)) + value.encode()
        for name, value in headers.items()
    )
    prelude = struct.pack(">II", len(block) + len(payload) + 16, len(block))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + block + payload
    return message + struct.pack(">I", zlib.crc32(message))


def body_of(wire, events):
    """The body in its wire's framing, a piece an event."""
    if wire == "bedrock-converse":
        headers = {":content-type": "application/json", ":message-type": "event"}
        return [
            frame(compact(body), {":event-type": name, **headers}) for event in events for name, body in event.items()
        ]
    if wire in ("ollama", "openai-realtime"):  # For a WebSocket, this is a log of its messages.
        return [compact(event) + b"\n" for event in events]
    if wire in ("openai-chat", "gemini"):
        done = [b"data: [DONE]\n\n"] if wire == "openai-chat" else []
        return [b"data: %s\n\n" % compact(event) for event in events] + done
    key, done = ("event_type", [b"event: done\ndata: [DONE]\n\n"]) if wire == "gemini-interactions" else ("type", [])
    return [b"event: %s\ndata: %s\n\n" % (str(event.get(key)).encode(), compact(event)) for event in events] + done


def invoke_model_body(events):
    """Bedrock's InvokeModel frames around another wire's events."""
    return body_of("bedrock-converse", [{"chunk": {"bytes": b64encode(compact(event)).decode()}} for event in events])
