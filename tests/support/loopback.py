"""A model server on loopback that answers from a ScriptedModel, and can be made to misbehave."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from counterpoint.graph import ScriptedModel


@dataclass
class Received:
    body: dict
    headers: dict
    handler: BaseHTTPRequestHandler = field(repr=False)

    @property
    def prompt(self):
        return "\n\n".join("".join(block.get("text", "") for block in blocks) for blocks in self.messages)

    @property
    def messages(self):
        """Each message as a list of blocks, in whichever API it came."""
        listed = self.body.get("messages") or self.body["input"]
        contents = filter(None, [self.body.get("system"), *(message["content"] for message in listed)])
        return [[{"text": content}] if isinstance(content, str) else content for content in contents]

    @property
    def task(self):
        return self.prompt.rpartition("## Your task\n")[2]

    @property
    def role(self):
        """advocate, critic, judge, summarizer or synthesizer."""
        words = self.task.lower().removeprefix("you are ").removeprefix("the ").split()
        return words[0].strip(".,")

    @property
    def limit(self):
        fields = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next(filter(None, map(self.body.get, fields)), None)

    @property
    def tokens(self):
        return (len(self.prompt.encode()) + len(json.dumps(self.body.get("response_format", "")))) // 4


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = object()


def completion(received, content, finish_reason="stop", **message):
    used = {"prompt_tokens": received.tokens, "completion_tokens": len(str(content).encode()) // 4}
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    usage = used | {"total_tokens": sum(used.values())}
    return Response(
        {"id": "c", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice], "usage": usage}
    )


def error(status, message, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


class Loopback(ThreadingHTTPServer):
    """Set `script`, and `intercept` to a function of the request that returns a Response, HANG_UP or None."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = ScriptedModel()
        self.intercept = lambda received: None
        self.paths = ["/v1/chat/completions"]
        self.listing = []
        self.received = []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, received):
        return completion(received, self.script.reply_to(received.prompt))

    def handle_error(self, request, client_address):
        with suppress(ConnectionError):
            raise


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(Response({"data": self.server.listing}))

    def do_POST(self):
        data = self.rfile.read(int(self.headers["Content-Length"]))
        if len(data) < int(self.headers["Content-Length"]):
            return
        received = Received(json.loads(data), {name.lower(): value for name, value in self.headers.items()}, self)
        self.server.received.append(received)
        if self.path.partition("?")[0] not in self.server.paths:
            response = Response("404 page not found", 404)
        else:
            response = self.server.intercept(received) or self.server.answer(received)
        if response is not HANG_UP:
            self._send(response)

    def _send(self, response):
        is_text = isinstance(response.body, str)
        data = (response.body if is_text else json.dumps(response.body)).encode()
        self.send_response(response.status)
        content = {"Content-Type": "text/html" if is_text else "application/json", "Content-Length": len(data)}
        for name, value in (content | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
