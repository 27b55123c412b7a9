"""What a response says, in a form that does not depend on where its calls stand or on how they were cut."""

import copy
import json

from streamcalls._wires.responses.items import kind_of


def losses(given, sent, path=""):
    """Each place at which `sent` lacks something that `given` has. A null is as good as no field."""
    if isinstance(given, dict) and isinstance(sent, dict):
        return [loss for key in given for loss in losses(given[key], sent.get(key), f"{path}.{key}")]
    if isinstance(given, list) and isinstance(sent, list):
        for at, (one, other) in enumerate(zip(given, sent, strict=False)):
            kind = one.get("type", "") if isinstance(one, dict) else ""
            if found := losses(one, other, f"{path}[{at}]{kind}"):
                return found
        return [] if len(given) == len(sent) else [f"{path}: {len(given)} entries became {len(sent)}"]
    return [] if given == sent or given is None else [f"{path}: {given!r:.200} became {sent!r:.200}"]


def chat_view(events):
    """A choice's stop reason and the last count move to the end, with the calls."""
    said, stops, calls, usage, others = [], {}, {}, None, {}
    for event in copy.deepcopy(events):
        usage = event.pop("usage", None) or usage
        choices = event.pop("choices", None) or []
        event.pop("obfuscation", None)  # It pads the chunk that it came in.
        if event.get("object") == "chat.completion":  # Perplexity calls its chunks so, and the SDK would skip those.
            del event["object"]
        others |= {key: value for key, value in event.items() if value}
        for choice in choices:
            index, delta = str(choice.get("index", 0)), choice.pop("delta", None) or {}
            for entry in delta.pop("tool_calls", None) or ():
                call = calls.setdefault(index, {}).setdefault(str(entry.get("index")), {"text": ""})
                body = entry.get("function") or entry.get("custom") or {}
                call["text"] += body.get("arguments") or body.get("input") or ""
                call["id"] = call.get("id") or entry.get("id")
                call["name"] = call.get("name") or body.get("name")
            for key in ("role", "function_call"):
                delta.pop(key, None)
            choice.pop("message", None)
            if reason := choice.pop("finish_reason", None):
                stops[index] = {key: value for key, value in choice.items() if value} | {"finish_reason": reason}
                stops[index].pop("logprobs", None)
            if any(delta.values()):
                said.append(event | choice | {"delta": delta})
    for index, listed in calls.items():
        calls[index] = [call | {"text": _value_of(call["text"])} for call in listed.values()]
        if stops.get(index, {}).get("finish_reason") == "stop":
            stops[index]["finish_reason"] = "tool_calls"
    return {"said": said, "stops": stops, "calls": calls, "usage": usage, "others": others}


def _value_of(text):
    try:
        return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16") or "{}", strict=False)
    except ValueError:
        return text


def responses_view(events):
    places, said, calls = {}, [], []
    for event in copy.deepcopy(events):
        event.pop("sequence_number", None)
        index = event.get("output_index")
        if event["type"] == "response.output_item.added" and not kind_of(event["item"]):
            places[index] = len(places)
        output = event.get("response", {}).get("output") or []
        output.sort(key=lambda item: bool(kind_of(item)))
        for item in (*output, event.get("item", {})):
            if kind_of(item) and item.get("status") == "in_progress":  # A call that goes on is whole, and says so.
                item["status"] = "completed"
        if index is None:
            said.append(event)
        elif index in places:
            said.append(event | {"output_index": places[index]})
        elif event["type"] == "response.output_item.done":
            calls.append(event["item"])
    return {"said": said, "calls": calls}


def anthropic_view(events):
    places, said, calls = {}, [], {}
    for event in copy.deepcopy(events):
        index = event.get("index")
        if event["type"] == "content_block_start":
            if event["content_block"]["type"] == "tool_use":
                calls[index] = event["content_block"] | {"text": ""}
            else:
                places[index] = len(places)
        if index in calls:
            calls[index]["text"] += event.get("delta", {}).get("partial_json", "")
        else:
            said.append(event if index is None else event | {"index": places[index]})
    for call in calls.values():
        text = call.pop("text")
        call["input"] = _value_of(text) if text else call["input"]
    return {"said": said, "calls": list(calls.values())}


VIEWS = {"openai-chat": chat_view, "openai-responses": responses_view, "anthropic": anthropic_view}
