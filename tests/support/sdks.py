"""Each official SDK on a mock transport. No client here can reach a network."""

import json
import os
from functools import cached_property

import httpx
import httpx2

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Without these, LiteLLM downloads its tables.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"

URL = "http://127.0.0.1:9"
WIRE_OF = {
    "openai-chat": "openai-chat",
    "mistral": "openai-chat",
    "openai-responses": "openai-responses",
    "anthropic": "anthropic",
    "gemini": "gemini",
    "bedrock-converse": "bedrock-converse",
    "cohere": "cohere",
    "ollama": "ollama",
    "gemini-interactions": "gemini-interactions",
}
QUESTION = {
    "gemini-interactions": {"type": "user_input", "content": [{"type": "text", "text": "Hi"}]},
    "gemini": {"role": "user", "parts": [{"text": "Hi"}]},
    "bedrock-converse": {"role": "user", "content": [{"text": "Hi"}]},
}


class Mock:
    """Answers every request with `reply`: a list of body pieces to stream, or one JSON value."""

    def __init__(self, reply=None, is_async=False):
        self.reply = reply
        self.is_async = is_async
        self.requests = []
        self.open_bodies = 0

    def http_client(self, library=httpx2):
        return (library.AsyncClient if self.is_async else library.Client)(transport=self.transport(library))

    def transport(self, library):
        mock = self

        class Body(library.SyncByteStream, library.AsyncByteStream):
            def __iter__(self):
                return iter(mock.reply)

            async def __aiter__(self):
                for piece in mock.reply:
                    yield piece

            def close(self):
                mock.open_bodies -= 1

            async def aclose(self):
                self.close()

        def answer(request):
            self.requests.append(json.loads(request.content))
            if isinstance(self.reply, dict):
                return library.Response(200, json=self.reply)
            self.open_bodies += 1
            return library.Response(200, headers={"content-type": "text/event-stream"}, stream=Body())

        return library.MockTransport(answer)

    @cached_property
    def openai(self):
        import openai

        kind = openai.AsyncOpenAI if self.is_async else openai.OpenAI
        return kind(api_key="dummy", base_url=URL, http_client=self.http_client())

    @cached_property
    def anthropic(self):
        import anthropic

        kind = anthropic.AsyncAnthropic if self.is_async else anthropic.Anthropic
        return kind(api_key="dummy", base_url=URL, http_client=self.http_client())

    @cached_property
    def gemini(self):
        from google import genai

        options = {"base_url": URL, "httpx_async_client" if self.is_async else "httpx_client": self.http_client(httpx)}
        return genai.Client(api_key="dummy", http_options=options)

    @cached_property
    def cohere(self):
        import cohere

        kind = cohere.AsyncClientV2 if self.is_async else cohere.ClientV2
        return kind(api_key="dummy", base_url=URL, httpx_client=self.http_client(httpx))

    @cached_property
    def mistral(self):
        from mistralai.client import Mistral

        return Mistral(
            api_key="dummy", server_url=URL, **{"async_client" if self.is_async else "client": self.http_client()}
        )

    @cached_property
    def ollama(self):
        import ollama

        return (ollama.AsyncClient if self.is_async else ollama.Client)(host=URL, transport=self.transport(httpx))

    @cached_property
    def bedrock(self):
        import boto3
        from botocore.awsrequest import AWSResponse

        mock = self

        class Body:
            def stream(self, *_, **__):
                return iter([json.dumps(mock.reply).encode()] if isinstance(mock.reply, dict) else mock.reply)

            def close(self):
                mock.open_bodies -= 1

        def answer(request, **_):
            self.requests.append(json.loads(request.body))
            self.open_bodies += not isinstance(self.reply, dict)
            return AWSResponse(request.url, 200, {}, Body())

        credentials = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
        client = boto3.client("bedrock-runtime", region_name="us-east-1", endpoint_url=URL, **credentials)
        client.meta.events.register("before-send", answer)
        return client

    def ask(self, sdk, history=(), stream=True):
        """What the SDK's own call returns, which an async client's caller has to await, if it can be awaited."""
        messages = [QUESTION.get(sdk, {"role": "user", "content": "Hi"}), *history]
        request = {"model": "m", "messages": messages}
        match sdk:
            case "openai-chat":
                return self.openai.chat.completions.create(**request, stream=stream)
            case "openai-responses":
                return self.openai.responses.create(model="m", input=messages, stream=stream)
            case "anthropic":
                return self.anthropic.messages.create(**request, max_tokens=9, stream=stream)
            case "gemini":
                models = self.gemini.aio.models if self.is_async else self.gemini.models
                return (models.generate_content_stream if stream else models.generate_content)(
                    model="m", contents=messages
                )
            case "bedrock-converse":
                return (self.bedrock.converse_stream if stream else self.bedrock.converse)(
                    modelId="m", messages=messages
                )
            case "cohere":
                return (self.cohere.chat_stream if stream else self.cohere.chat)(**request)
            case "ollama":
                return self.ollama.chat(**request, stream=stream)
            case "mistral":
                method = ("stream" if stream else "complete") + ("_async" if self.is_async else "")
                return getattr(self.mistral.chat, method)(**request)
            case "mistral-responses":
                create = self.mistral.responses.create_async if self.is_async else self.mistral.responses.create
                return create(model="m", input=messages, stream=stream)
            case "gemini-interactions":
                client = self.gemini.aio if self.is_async else self.gemini
                return client.interactions.create(model="m", input=messages, stream=stream)
        raise ValueError(sdk)

    def chunks(self, sdk):
        if sdk == "openai-realtime":  # What its connection makes of each message.
            from openai.resources.realtime.realtime import RealtimeConnection

            return [RealtimeConnection.parse_event(None, message) for message in self.reply]
        response = self.ask(sdk)
        return list(response["stream"] if isinstance(response, dict) else response)
