"""A whole agent: two requests and five typed calls, through the async openai client on a mock transport."""

import enum
import functools
import json
import time
from datetime import date

import httpx2
import openai
import pydantic
import pydantic_ai
import pytest
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import streamcalls
from tests.support.sdks import URL
from tests.support.wires import Script, body_of, events_of

from .ours import LOOP

QUESTION = "Weather in San Francisco, Paris and Beijing tomorrow? Capitals of Germany and India?"
CITIES, COUNTRIES = ("San Francisco", "Paris", "Beijing"), ("Germany", "India")
CALLS = [("get_weather", {"place": {"city": city}, "day": "2027-01-03", "unit": "celsius"}) for city in CITIES]
CALLS += [("get_capital", {"country": country}) for country in COUNTRIES]
ANSWER = "It will be 18 degrees in San Francisco, Paris and Beijing. The capitals are Berlin and New Delhi."
BODIES = [body_of("openai-chat", events_of("openai-chat", script)) for script in (Script(CALLS), Script(text=ANSWER))]
RESULTS = [{"city": city, "day": "2027-01-03", "degrees": 18, "unit": "celsius"} for city in CITIES]
RESULTS += [{"capital": "Berlin"}, {"capital": "New Delhi"}]


class Unit(enum.Enum):
    celsius = "celsius"
    fahrenheit = "fahrenheit"


class Place(pydantic.BaseModel):
    city: str
    country: str | None = None


def get_weather(place: Place, day: date, unit: Unit = Unit.celsius) -> dict:
    """Get the forecast.

    Args:
        place: Where.
        day: When.
    """
    return {"city": place.city, "day": day, "degrees": 18, "unit": unit}


def get_capital(country: str) -> dict:
    """Get a country's capital."""
    return {"capital": {"Germany": "Berlin", "India": "New Delhi"}[country]}


def as_async(function):
    @functools.wraps(function)
    async def awaited(**arguments):
        return function(**arguments)

    return awaited


TOOLS = {"async tools": [as_async(get_weather), as_async(get_capital)], "sync tools": [get_weather, get_capital]}
SOURCES = {"from SDK objects": lambda stream: stream, "from bytes": lambda stream: stream.response.aiter_bytes()}


class Server:
    """Calls the tools, and answers once it has their results. Each event is a piece of its own."""

    def __init__(self):
        self.last_request = b""
        transport = httpx2.MockTransport(self.answer)
        self.client = openai.AsyncOpenAI(
            api_key="dummy", base_url=URL, http_client=httpx2.AsyncClient(transport=transport)
        )

    def answer(self, request):
        async def pieces():
            for piece in BODIES[b"tool_call_id" in request.content]:
                yield piece

        self.last_request = request.content
        return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=pieces())


def with_streamcalls(client, functions, source_of):
    tools = streamcalls.Toolset(functions)

    async def converse():
        messages = [{"role": "user", "content": QUESTION}]
        while True:
            response = await client.chat.completions.create(
                model="m", messages=messages, tools=tools.definitions("openai-chat"), stream=True
            )
            stream = streamcalls.awrap(source_of(response), tools)
            messages += await stream.run()
            if not stream.turn.continues:
                return stream.turn.text

    return converse


def with_pydantic_ai(client, functions):
    agent = pydantic_ai.Agent(OpenAIChatModel("m", provider=OpenAIProvider(openai_client=client)), tools=functions)
    agent.instrument = False

    async def converse():
        async with agent.run_stream(QUESTION) as result:
            return await result.get_output()

    return converse


@pytest.mark.benchmark(max_time=2, min_rounds=10, timer=time.process_time)
@pytest.mark.parametrize("column", ["streamcalls", "pydantic-ai"])
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("tools", TOOLS)
def test_a_conversation(measure, tools, source, column):
    server, row = Server(), f"{tools}, {source}"
    if column == "streamcalls":
        converse, versus = with_streamcalls(server.client, TOOLS[tools], SOURCES[source]), None
    else:
        converse, versus = with_pydantic_ai(server.client, TOOLS[tools]), [row, "streamcalls"]
    measure("An agent", row, column, lambda: LOOP.run_until_complete(converse()), versus=versus, expected=ANSWER)
    assert [json.loads(message["content"]) for message in json.loads(server.last_request)["messages"][2:]] == RESULTS
