"""A stand-in for a language model that knows a few goods, and a loopback server for it that can be made to fail."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Words that the shop's classifier has never seen, each with its plain name and its code.
GOODS = {
    "zorblat": ("coffee", "0102"),
    "quixen": ("chair", "0202"),
    "wumpus": ("gloves", "03"),
    "fruitish": ("fruit", "0101"),
    "haircut": ("haircut", None),
}


def items_of(body):
    return json.loads(body["messages"][-1]["content"])


def step_of(body):
    item = items_of(body)["1"]
    return "synonyms" if "class" in item else "choose" if "classes" in item else "describe"


def answers_to(body):
    def answer(item):
        if step_of(body) == "synonyms":
            own = [word for word, (name, _) in GOODS.items() if name in item["class"].lower()]
            return {"names": [*own, f"some {item['class']}"]}
        name, code = next((known for word, known in GOODS.items() if word in item["text"].lower()), ("thing", None))
        described = {"name": name, "category": name, "codes": []}
        return described if step_of(body) == "describe" else {"code": code, "confidence": "high"}

    return {number: answer(item) for number, item in items_of(body).items()}


def completion(content, **message):
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    return {"choices": [{"message": {"content": text, **message}}], "usage": {"total_tokens": 10}}


def well(body):
    """A status, a body and further headers."""
    return 200, completion(answers_to(body)), {}


def failing(status, message="no", **headers):
    return status, {"error": {"message": message}}, {"retry-after-ms": "1", **headers}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.bodies.append(body)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        status, reply, headers = self.server.reply(body)
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"content-type": "application/json", "content-length": len(data)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.bodies, self.headers, self.reply = [], [], well
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def texts(self, step):
        return [item["text"] for body in self.bodies if step_of(body) == step for item in items_of(body).values()]


@contextmanager
def serving():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def reply_line(request, reply=well):
    status, body, _ = reply(request["body"])
    return {"custom_id": request["custom_id"], "response": {"status_code": status, "body": body}, "error": None}


def write_lines(path, lines, encoding="utf-8"):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding=encoding)
    return path
