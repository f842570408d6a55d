"""Enough of a W&B server, on loopback, for the real client to log a run."""

import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WandbServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []  # the path and body of each
        self.runs = {}  # by id, the fields last sent
        self.lines = {}  # by run id and file name, the streamed lines
        self.files = {}  # by name, the uploads
        self.status = 200  # anything else answers every request
        self.deleted = set()  # run ids
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def streamed(self, run_id, name):
        return [json.loads(line) for line in self.lines.get((run_id, name), [])]

    def answer(self, path, body):
        self.requests.append((path, body))
        if self.status != 200:
            return self.status, {"errors": [{"message": "not now"}]}
        if path == "/graphql":
            request = json.loads(body)
            return self.graphql(request["query"], request.get("variables") or {})
        if path.endswith("/file_stream"):
            run_id = path.split("/")[-2]
            if run_id in self.deleted:
                return 410, {"error": "run was deleted"}
            for name, chunk in json.loads(body).get("files", {}).items():
                self.lines.setdefault((run_id, name), [])[chunk["offset"] :] = chunk["content"]
        elif path.startswith("/upload/"):
            self.files[path.removeprefix("/upload/")] = body
        return 200, {}

    def graphql(self, query, variables):
        operation = re.search(r"(?:query|mutation) (\w+)", query)[1]
        data = {}
        if operation == "UpsertBucket":
            run_id = variables.get("name") or variables["id"]
            if run_id in self.deleted:
                message = f"run {run_id} was previously created and deleted; try a new run id"
                return 409, {"errors": [{"message": message}]}
            given = {key: value for key, value in variables.items() if value is not None}
            self.runs.setdefault(run_id, {}).update(given)
            project = {"id": "p", "name": "plantnet", "entity": {"id": "e", "name": "lab"}}
            data = {"upsertBucket": {"bucket": {"id": run_id, "name": run_id, "project": project}}}
        elif operation == "RunResumeStatus":
            data = {"model": {"bucket": self.resume_status(variables["name"])}}
        elif operation == "CreateRunFiles":
            files = [{"name": n, "uploadUrl": f"{self.url}/upload/{n}"} for n in variables["files"]]
            data = {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
        elif operation == "ArtifactType":
            data = {"project": None}
        elif operation == "CreateArtifact":
            data = {"createArtifact": {"artifact": {"id": "a", "state": "COMMITTED"}}}
        elif operation == "Viewer":
            data = {"viewer": {"id": "u", "entity": "lab", "username": "lab", "flags": "{}"}}
        return 200, {"data": data}

    def resume_status(self, run_id):
        history = self.lines.get((run_id, "wandb-history.jsonl"))
        if not history:
            return None
        return {
            "id": run_id,
            "name": run_id,
            "historyLineCount": len(history),
            "historyTail": json.dumps(history[-1:]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
            "summaryMetrics": "{}",
            "config": "{}",
            "wandbConfig": '{"t": 1}',
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        status, answer = self.server.answer(self.path, body)
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        pass
