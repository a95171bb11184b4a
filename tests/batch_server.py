"""A scripted service with OpenAI's routes for files and batches, on loopback.

The script answers each line as that of a `ScriptedServer` answers a request, or gives `EXPIRED`.
Every object that is sent is first checked against the SDK's own type.
"""

import email
import io
import json
import threading
import time
from urllib.parse import parse_qsl, urlsplit

from openai.types import Batch, FileObject

from tests.server import Answer, Exchange, Response, ScriptedServer, error

EXPIRED = object()
NOT_RUN = {"expired": "batch_expired", "cancelled": "batch_cancelled"}


class _LineExchange(Exchange):
    """Takes down the response to one line of a batch."""

    def __init__(self, line):
        self.path, self.body, self.wfile = line["url"], line["body"], io.BytesIO()

    def begin(self, status, headers):
        self.status = status


class _BatchExchange(Exchange):
    def do_GET(self):
        self._route(b"")

    def do_POST(self):
        if "/files" in self.path or "/batches" in self.path:
            self._route(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        else:
            super().do_POST()

    def _route(self, data):
        server, url = self.server, urlsplit(self.path)
        server.keys.add(self.headers.get("Authorization"))
        with server.changing:
            match self.command, url.path.split("/")[2:]:
                case "POST", ["files"]:
                    step, action = "upload", server.upload(self.headers["Content-Type"], data)
                case "POST", ["batches"]:
                    step, action = "create", server.create(json.loads(data))
                case "GET", ["batches"]:
                    step, action = "list", server.list(dict(parse_qsl(url.query)))
                case "GET", ["batches", id] if id in server.batches:
                    step, action = "retrieve", server.retrieve(id)
                case "POST", ["batches", id, "cancel"]:
                    step, action = "cancel", server.cancel(id)
                case "GET", ["files", id, "content"] if id in server.files:
                    step, action = "download", Response(200, server.files[id])
                case _:
                    step, action = "other", error(404, "No such object.")
        (server.instead(step) or action)(self)


class BatchServer(ScriptedServer):
    """`instead(step)` may give an action that takes the place of a call's answer."""

    def __init__(self, script, queue_tokens=10**9):
        super().__init__(script)
        self.RequestHandlerClass = _BatchExchange
        self.queue_tokens = queue_tokens
        self.queued_by_others = 0
        self.instead = lambda step: None
        self.is_held = lambda batch: False  # such a batch stays in progress
        self.done_before_cancel = 0
        self.files, self.batches, self.keys = {}, {}, set()
        self.billed = []  # the body of each line that was answered
        self.changing = threading.RLock()

    @property
    def sizes(self):
        """The number of lines in each batch that was accepted."""
        accepted = (batch for batch in self.batches.values() if batch["status"] != "failed")
        return [len(self.lines_of(batch)) for batch in accepted]

    def lines_of(self, batch):
        return [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]

    def upload(self, content_type, data):
        form = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + data)
        parts = {p.get_param("name", header="content-disposition"): p for p in form.get_payload()}
        assert parts["purpose"].get_payload() == "batch"
        name = parts["file"].get_filename()
        assert name.endswith(".jsonl")
        id = self._store(parts["file"].get_payload(decode=True))
        file = {"id": id, "object": "file", "bytes": len(self.files[id]), "filename": name}
        file |= {"created_at": int(time.time()), "purpose": "batch", "status": "processed"}
        FileObject.model_validate(file)
        return Response(200, file)

    def create(self, asked):
        assert asked["completion_window"] == "24h"
        id = f"batch_{len(self.batches)}"
        self.batches[id] = asked | {
            "id": id,
            "object": "batch",
            "status": "validating",
            "created_at": int(time.time()),
            "request_counts": {"total": 0, "completed": 0, "failed": 0},
        }
        return self._shown(id)

    def list(self, query):
        ids = list(reversed(self.batches))
        start = ids.index(query["after"]) + 1 if "after" in query else 0
        end = start + int(query.get("limit", 20))
        page = [self.batches[id] for id in ids[start:end]]
        return Response(200, {"object": "list", "data": page, "has_more": end < len(ids)})

    def retrieve(self, id):
        batch = self.batches[id]
        if batch["status"] == "validating":
            self._validate(batch)
        if batch["status"] == "cancelling":
            self._run(batch, "cancelled")
        elif batch["status"] == "in_progress" and not self.is_held(batch):
            self._run(batch, "completed")
        return self._shown(id)

    def cancel(self, id):
        self.batches[id]["status"] = "cancelling"
        return self._shown(id)

    def _shown(self, id):
        Batch.model_validate(self.batches[id])
        return Response(200, dict(self.batches[id]))

    def _store(self, content):
        id = f"file-{len(self.files)}"
        self.files[id] = content
        return id

    def _validate(self, batch):
        lines = self.lines_of(batch)
        assert len({line["custom_id"] for line in lines}) == len(lines)
        assert len({line["body"]["model"] for line in lines}) == 1
        assert {(line["method"], line["url"]) for line in lines} == {("POST", batch["endpoint"])}
        assert not any("stream" in line["body"] for line in lines)
        tokens = sum(len(json.dumps(line["body"])) // 4 for line in lines)
        if tokens + self.queued_by_others <= self.queue_tokens:
            batch["status"] = "in_progress"
            batch["request_counts"]["total"] = len(lines)
            return
        message = (
            f"Enqueued token limit reached for m in organization org-1. Limit: "
            f"{self.queue_tokens:,} enqueued tokens. Please try again once some in_progress "
            "batches have been completed."
        )
        failure = {"code": "token_limit_exceeded", "line": None, "message": message, "param": None}
        batch |= {"status": "failed", "errors": {"object": "list", "data": [failure]}}

    def _run(self, batch, status):
        results = {"output_file_id": [], "error_file_id": []}
        for number, line in enumerate(self.lines_of(batch)):
            is_dropped = status == "cancelled" and number >= self.done_before_cancel
            action = EXPIRED if is_dropped else self.script(line["body"])
            result = {"id": f"batch_req_{number}", "custom_id": line["custom_id"]}
            result |= {"response": None, "error": None}
            if action is EXPIRED:
                status = "expired" if status == "completed" else status
                result["error"] = {"code": NOT_RUN[status], "message": "It was not executed."}
            else:
                result["response"] = self._respond(line, action)
            is_answered = result["response"] and result["response"]["status_code"] == 200
            if is_answered:
                self.billed.append(line["body"])
            results["output_file_id" if is_answered else "error_file_id"].append(result)
        for name, rows in results.items():
            if rows:  # in another order than they were asked in
                text = "".join(json.dumps(row) + "\n" for row in reversed(rows))
                batch[name] = self._store(text.encode())
        batch["request_counts"]["completed"] = len(results["output_file_id"])
        batch["request_counts"]["failed"] = len(results["error_file_id"])
        batch["status"] = status

    def _respond(self, line, action):
        exchange = _LineExchange(line)
        (Answer(action) if isinstance(action, str) else action)(exchange)
        body = json.loads(exchange.wfile.getvalue())
        return {"status_code": exchange.status, "request_id": "req_1", "body": body}
