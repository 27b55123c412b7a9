"""What is done with a turn once it is read: replying, running typed functions, and storing it."""

import pickle

import pydantic
import pytest

import streamcalls

from . import forms, ours
from .inputs import SMALL


class Row(pydantic.BaseModel):
    id: int
    name: str
    price: float
    tags: list[str]


def get_weather(location: str, unit: str = "celsius") -> dict:
    return {"location": location, "degrees": 18, "unit": unit}


def get_capital(country: str) -> str:
    return "Lima"


def write_file(content: str) -> int:
    return len(content)


def add_rows(rows: list[Row]) -> int:
    return len(rows)


TOOLS = streamcalls.Toolset([get_weather, get_capital, write_file, add_rows])


def read(body):
    stream = streamcalls.wrap(body, TOOLS)
    for _ in stream:
        pass
    return stream.turn


def calls_of(turn):
    return [(call.name, call.arguments) for call in turn.calls if call.ok]


def replied(body):
    turn = read(body)
    turn.messages({call.id: "done" for call in turn.calls})
    return turn


def ran(body, drive):
    stream = streamcalls.wrap(body, TOOLS)
    drive(stream)
    assert len(stream.results) == len(stream.turn.calls)
    return stream.turn


def ran_async(body):
    stream = streamcalls.awrap(ours.one_by_one(body), TOOLS)
    ours.LOOP.run_until_complete(stream.run())
    return stream.turn


STEPS = {
    "reading alone": read,
    "and `messages`": replied,
    "and a typed `run`": lambda body: ran(body, lambda stream: stream.run()),
    "and an async `run`": ran_async,
    "and `run_events`": lambda body: ran(body, lambda stream: list(stream.run_events())),
    "and `run_events(raw=True)`": lambda body: ran(body, lambda stream: list(stream.run_events(raw=True))),
    "and `to_json`, `from_json`": lambda body: streamcalls.Turn.from_json(read(body).to_json(), TOOLS),
    "and a pickle, loaded again": lambda body: pickle.loads(pickle.dumps(read(body))),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("name", [SMALL, "source code, 100 KB", "records, 100 KB"])
def test_a_turn_after_it_is_read(measure, name, step):
    body, versus = forms.body(name), step != "reading alone" and ("reading alone", name)
    measure("After reading", step, name, lambda: calls_of(STEPS[step](body)), name=name, versus=versus)
