"""A Hugging Face Hub on loopback, holding its repositories in memory. The routes are those that huggingface_hub calls.

Weights go through Git LFS. Where a test turns Xet on, the server takes its blocks but cannot join them into files.
"""

import base64
import hashlib
import json
import re
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml

USER, TOKEN, READ_TOKEN = "your-name", "hf_loopbackWriteToken", "hf_loopbackReadToken"
REPO = r"(?P<repo_id>[\w.-]+/[\w.-]+)"
ROUTES = [
    ("GET", "/api/whoami-v2", "whoami"),
    ("POST", "/api/validate-yaml", "validate_yaml"),
    ("POST", "/api/repos/create", "create_repo"),
    ("POST", f"/api/models/{REPO}/branch/(?P<branch>.+)", "create_branch"),
    ("POST", f"/api/models/{REPO}/preupload/(?P<revision>.+)", "preupload"),
    ("POST", f"/{REPO}\\.git/info/lfs/objects/batch", "lfs_batch"),
    ("PUT", "/lfs/(?P<oid>[0-9a-f]+)", "lfs_put"),
    ("POST", "/lfs/verify", "lfs_verify"),
    ("GET", f"/api/models/{REPO}/xet-write-token/(?P<revision>[^/]+)", "xet_token"),
    ("POST", "/xet/v1/xorbs/default/[0-9a-f]+", "xet_block"),
    ("POST", "/xet(?:/v1)?/shards", "xet_index"),
    ("POST", f"/api/models/{REPO}/commit/(?P<revision>.+)", "commit"),
    ("GET", f"/api/models/{REPO}(?:/revision/(?P<revision>.+))?", "model_info"),
    ("GET", f"/api/models/{REPO}/tree/(?P<revision>[^/]+)(?:/(?P<folder>.+))?", "tree"),
    ("GET", f"/{REPO}/resolve/(?P<revision>[^/]+)/(?P<name>.+)", "resolve"),
]


class Refusal(Exception):
    def __init__(self, status, code="", **headers):
        self.status, self.headers = status, {"X-Error-Code": code, **headers}


@dataclass
class Repo:
    private: bool = False
    commits: dict[str, dict[str, bytes]] = field(default_factory=dict)
    branches: dict[str, str] = field(default_factory=dict)

    def commit(self, files, branch="main"):
        sha = hashlib.sha1(uuid.uuid4().bytes).hexdigest()
        self.commits[sha], self.branches[branch] = files, sha
        return sha

    def sha(self, revision=None):
        sha = self.branches.get(revision or "main", revision)
        if sha not in self.commits:
            raise Refusal(404, "RevisionNotFound")
        return sha

    def files(self, revision=None):
        return self.commits[self.sha(revision)]


class HubServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.repos: dict[str, Repo] = {}
        self.large_files: dict[str, bytes] = {}
        self.xet_blocks: list[bytes] = []
        self.requests: list[tuple[str, bytes]] = []  # every path and body received
        self.refused: set[str] = set()  # names of the routes that are to fail

    def serve(self, folder, repo_id):
        """Publishes the files of a folder, without going through the client."""
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
        return self.repos.setdefault(repo_id, Repo()).commit(files)

    def has_received(self, text):
        """Whether the text was ever sent in a request's body or in a file."""
        files = [data for repo in self.repos.values() for commit in repo.commits.values() for data in commit.values()]
        return any(text.encode() in data for data in [*files, *(body for _, body in self.requests)])


class Handler(BaseHTTPRequestHandler):
    server: HubServer
    disable_nagle_algorithm = True

    def answer(self):
        path = urlsplit(self.path).path
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.server.requests.append((path, self.body))
        self.reply_headers = {}
        try:
            status, result = 200, self.route(self.command.replace("HEAD", "GET"), path)
        except Refusal as refusal:
            status, result, self.reply_headers = refusal.status, {"error": "refused"}, refusal.headers
            result["url"] = self.reply_headers.get("Location")  # the client reads it when a repository already exists
        data = result if isinstance(result, bytes) else json.dumps(result).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **self.reply_headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *args):
        pass

    def route(self, command, path):
        for method, pattern, name in ROUTES:
            if method == command and (match := re.fullmatch(pattern, path)):
                if name in self.server.refused:
                    raise Refusal(403)
                if method == "POST" and name != "validate_yaml" and self.token != TOKEN:
                    raise Refusal(403 if self.token == READ_TOKEN else 401)
                return getattr(self, name)(**{key: part and unquote(part) for key, part in match.groupdict().items()})
        raise Refusal(404, "RepoNotFound")

    def repo(self, repo_id):
        repo = self.server.repos.get(repo_id)
        if repo is None or (repo.private and self.token not in (TOKEN, READ_TOKEN)):
            raise Refusal(404 if self.token else 401, "RepoNotFound")
        return repo

    def whoami(self):
        if self.token not in (TOKEN, READ_TOKEN):
            raise Refusal(401)
        return {"name": USER, "orgs": [], "auth": {"accessToken": {"role": "write" if self.token == TOKEN else "read"}}}

    def validate_yaml(self):
        if header := re.match(r"---\n(.*?)\n---\n", json.loads(self.body)["content"], re.DOTALL):
            yaml.safe_load(header[1])
        return {}

    def create_repo(self):
        request = json.loads(self.body)
        repo_id = f"{request['organization'] or USER}/{request['name']}"
        url = f"{self.server.url}/{repo_id}"
        if repo_id in self.server.repos:
            raise Refusal(409, Location=url)
        self.server.repos[repo_id] = Repo(
            private=request.get("visibility") == "private" or bool(request.get("private"))
        )
        self.server.repos[repo_id].commit({})
        return {"url": url}

    def create_branch(self, repo_id, branch):
        repo = self.repo(repo_id)
        if branch in repo.branches:
            raise Refusal(409)
        repo.branches[branch] = repo.sha()
        return {}

    def preupload(self, repo_id, revision):
        self.repo(repo_id).sha(revision)
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith((".safetensors", ".bin", ".spm")) else "regular" for path in paths}
        return {"files": [{"path": path, "uploadMode": mode, "shouldIgnore": False} for path, mode in modes.items()]}

    def lfs_batch(self, repo_id):
        objects = json.loads(self.body)["objects"]
        for item in objects:
            if item["oid"] not in self.server.large_files:
                lfs = f"{self.server.url}/lfs"
                item["actions"] = {"upload": {"href": f"{lfs}/{item['oid']}"}, "verify": {"href": f"{lfs}/verify"}}
        return {"transfer": "basic", "objects": objects}

    def lfs_put(self, oid):
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise Refusal(400)
        self.server.large_files[oid] = self.body
        return {}

    def lfs_verify(self):
        claim = json.loads(self.body)
        if len(self.server.large_files.get(claim["oid"], b"")) != claim["size"]:
            raise Refusal(422)
        return {}

    def xet_token(self, repo_id, revision):
        self.repo(repo_id).sha(revision)
        return {"casUrl": f"{self.server.url}/xet", "accessToken": TOKEN, "exp": 2**32}

    def xet_block(self):
        self.server.xet_blocks.append(self.body)
        return {"was_inserted": True}

    def xet_index(self):
        return {"result": 1}

    def commit(self, repo_id, revision):
        files = dict(self.repo(repo_id).files(revision))
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile" and self.server.xet_blocks:
                files[value["path"]] = value["oid"].encode()
            elif kind == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        sha = self.repo(repo_id).commit(files, revision)
        return {"commitOid": sha, "commitUrl": f"{self.server.url}/{repo_id}/commit/{sha}"}

    def model_info(self, repo_id, revision):
        repo = self.repo(repo_id)
        siblings = [{"rfilename": name} for name in repo.files(revision)]
        return {"id": repo_id, "sha": repo.sha(revision), "private": repo.private, "siblings": siblings}

    def tree(self, repo_id, revision, folder):
        files = self.repo(repo_id).files(revision)
        if folder:
            raise Refusal(404, "EntryNotFound")
        return [
            {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for name, data in files.items()
        ]

    def resolve(self, repo_id, revision, name):
        repo = self.repo(repo_id)
        self.reply_headers = {"X-Repo-Commit": repo.sha(revision)}
        if (data := repo.files(revision).get(name)) is None:
            raise Refusal(404, "EntryNotFound", **self.reply_headers)
        self.reply_headers["ETag"] = f'"{hashlib.sha1(data).hexdigest()}"'
        return data
