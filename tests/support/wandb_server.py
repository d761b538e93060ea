"""Enough of W&B's server, on loopback, for the real client, `wandb sync` and `wandb agent`."""

import gzip
import json
import re
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ENTITY = "lab"
SWEEP_ID = "sweep1"


@dataclass
class ServerRun:
    fields: dict = field(default_factory=dict)  # as in upsertBucket
    history: list = field(default_factory=list)
    summary: dict = field(default_factory=dict)
    exit_code: int | None = None
    preempting: bool = False

    @property
    def config(self):
        return {key: entry["value"] for key, entry in json.loads(self.fields["config"]).items()}


class WandbServer(ThreadingHTTPServer):
    """`state` is "up", "failing" (503), "refusing" (403) or "silent" (never answers)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.state = "up"
        self.runs = defaultdict(ServerRun)
        self.requests = 0
        self.received = bytearray()  # every request's body, files included
        self.sweep = {}  # as in upsertSweep
        self.trials = []  # (run id, values), yet to be handed to an agent
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def login(self):
        return {"WANDB_BASE_URL": self.url, "WANDB_API_KEY": "0" * 40}

    def graphql(self, query, variables):
        operation = re.search(r"(?:query|mutation) (\w+)", query)[1]
        match operation:
            case "Viewer" | "GetViewer" | "GetDefaultEntity":
                user = {"id": "1", "entity": ENTITY, "username": ENTITY, "teams": {"edges": []}}
                return {"viewer": user}
            case "UpsertBucket":
                return {"upsertBucket": {"bucket": self._upsert(variables), "inserted": True}}
            case "RunResumeStatus":
                return {"model": {"bucket": self._resume_status(variables["name"])}}
            case "CreateRunFiles":
                files = [{"name": n, "uploadUrl": f"{self.url}/upload"} for n in variables["files"]]
                return {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": files}}
            case "UpsertSweep":
                self.sweep = variables
                project = {"name": variables["projectName"], "entity": {"name": ENTITY}}
                return {"upsertSweep": {"sweep": {"name": SWEEP_ID, "project": project}}}
            case "SweepWithRuns":
                sweep = {"config": self.sweep["config"], "runs": {"edges": []}}
                return {"project": {"sweep": sweep}}
            case "CreateAgent":
                return {"createAgent": {"agent": {"id": "1"}}}
            case "Heartbeat":
                busy = json.loads(variables["runState"])
                commands = [] if busy or not self.trials else [self._next_trial()]
                return {"agentHeartbeat": {"commands": json.dumps(commands)}}
        return {}

    def _upsert(self, variables):
        name = variables.get("name") or variables["id"]
        fields = self.runs[name].fields
        fields |= {key: value for key, value in variables.items() if value}
        project = {"name": fields["project"], "entity": {"name": fields.get("entity", ENTITY)}}
        return {
            "id": name,
            "name": name,
            "displayName": fields.get("displayName"),
            "project": project,
            "historyLineCount": len(self.runs[name].history),
        }

    def _resume_status(self, name):
        if name not in self.runs:
            return None
        run = self.runs[name]
        return {
            "id": name,
            "name": name,
            "config": run.fields.get("config"),
            "summaryMetrics": json.dumps(run.summary),
            "historyLineCount": len(run.history),
            "historyTail": json.dumps([json.dumps(row) for row in run.history[-1:]]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
            "wandbConfig": '{"t": 1}',
        }

    def _next_trial(self):
        name, values = self.trials.pop(0)
        program = re.search(r"^program: (.*)$", self.sweep["config"], re.M)[1]
        arguments = {key: {"value": value} for key, value in values.items()}
        return {"type": "run", "run_id": name, "program": program, "args": arguments}

    def file_stream(self, name, body):
        run, files = self.runs[name], body.get("files", {})
        if chunk := files.get("wandb-history.jsonl"):
            start, rows = chunk["offset"], [json.loads(row) for row in chunk["content"]]
            run.history[start : start + len(rows)] = rows
        if chunk := files.get("wandb-summary.json"):
            run.summary = json.loads(chunk["content"][-1])
        run.preempting |= bool(body.get("preempting"))
        if body.get("complete"):
            run.exit_code = body.get("exitcode", 0)
        return {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self._read_body()
        self.server.requests += 1
        self.server.received += body
        if self.server.state == "silent":
            self.server.closing.wait()
        elif self.server.state != "up":
            self._answer({}, {"failing": 503, "refusing": 403}[self.server.state])
        elif self.path == "/graphql":
            request = json.loads(body)
            self._answer({"data": self.server.graphql(request["query"], request.get("variables"))})
        elif self.path.endswith("/file_stream"):
            self._answer(self.server.file_stream(self.path.split("/")[-2], json.loads(body)))
        else:
            self._answer({})

    do_PUT = do_POST

    def _read_body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def _answer(self, content, status=200):
        body = json.dumps(content).encode()
        with suppress(ConnectionError):  # a client that was killed
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
