"""A bare HTTP caller that hides nothing, and factories for what it sends."""

import json
import subprocess
import uuid
from urllib.parse import quote

import httpx

from hitherto.wire.actions import ACTIONS
from tests.support.deployment import HITHERTO, OPERATOR_KEY, clean_environment, eventually

ONE = {"predicates": [{"name": "deploys_with", "cardinality": "one"}]}
_http = httpx.Client(timeout=120, verify=False, trust_env=False)


def unique(prefix="x"):
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


class Api:
    """`api.recall(subject="x")` performs an action, waits for its job, and insists that it succeeds."""

    def __init__(self, url, key=None, space="", branch="", tenant=""):
        self.url, self.key, self.space, self.branch, self.tenant = url, key, space, branch, tenant

    def but(self, **changes):
        return Api(**vars(self) | changes)

    def request(self, method, path, headers=(), **options):
        authorization = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return _http.request(method, self.url + path, headers=authorization | dict(headers), **options)

    def send(self, name, body=None, *, key=None, headers=(), content=None):
        action, body = ACTIONS[name], dict(body or {})
        method, path = action.endpoints[0]
        parts = {"space": self.space, "tenant": self.tenant, "id": body.pop("id") if "{id}" in path else ""}
        headers = {"X-Antfly-Memory-Branch": self.branch.encode(), **dict(headers)}
        if action.keyed and key != "":
            headers["Idempotency-Key"] = key or unique()
        params = None
        if action.in_query(method):
            params = {field: value if isinstance(value, str) else json.dumps(value) for field, value in body.items()}
        elif content is None:
            content = json.dumps(body)
        path = path.format(**{part: quote(text, safe="").replace(".", "%2E") for part, text in parts.items()})
        return self.request(method, path, headers, params=params, content=content)

    def attempt(self, name, body=None, **options):
        """The answer once its job has ended, whatever it is."""
        response = self.send(name, body, **options)
        if response.status_code == 202:
            location = response.headers["location"]

            def ended():
                polled = self.request("GET", location)
                return polled if polled.json()["phase"] not in ("pending", "running") else None

            return eventually(ended, 180)
        return response

    def call(self, name, body=None, **options):
        response = self.attempt(name, body, **options)
        assert response.is_success, response.text
        answer = response.json()
        assert name in ("operation", "erasure") or answer.get("phase", "succeeded") == "succeeded", answer
        return answer

    def refused(self, name, body=None, **options):
        """The error's body, with its status."""
        response = self.send(name, body, **{"headers": {"Prefer": "wait=60"}, **options})
        assert not response.is_success, response.text
        return {**response.json(), "status": response.status_code}

    def __getattr__(self, name):
        if name not in ACTIONS:
            raise AttributeError(name)
        return lambda id=None, /, **body: self.call(name, body if id is None else {"id": id, **body})

    def new_space(self, **config):
        space = self.but(space=unique("space"))
        space.create(space=space.space, config=config)
        return space

    def new_key(self, **fields):
        return self.but(key=self.but(key=OPERATOR_KEY).create_key(**fields)["key"])

    def add(self, *claims, **options):
        return self.call("observe", observation(*claims), **options)

    def load(self, observations, **body):
        return self.call("import", body, content=json_lines(observations))

    def fix(self, id, lifecycle, **fields):
        revision = self.get(id)["revision"]
        return self.correct(id, expected_revision=revision, lifecycle=lifecycle, **{"reason": "checked", **fields})

    def memories(self, **filters):
        found, cursor = {}, {}
        while True:
            page = self.list(**{"include_history": True, "limit": 256, **filters, **cursor})
            found |= {memory["assertion"]["id"]: memory for memory in page["items"]}
            if not page["next_cursor"]:
                return found
            cursor = {"cursor": page["next_cursor"]}

    def timeline(self, **filters):
        return {
            name: (memory["lifecycle"], memory["assertion"]["valid_to"], memory["superseded_by"])
            for name, memory in self.memories(**filters).items()
        }

    def ids(self, query="", **body):
        return [item["memory"]["assertion"]["id"] for item in self.recall(query=query, **body)["items"]]

    def cli(self, *arguments, input=None, check=True, cwd=None):
        environment = clean_environment(url=self.url, api_key=self.key, operator_key=OPERATOR_KEY)
        done = subprocess.run(
            [*HITHERTO, *map(str, arguments)], env=environment, input=input, capture_output=True, text=True, cwd=cwd
        )
        assert "Traceback" not in done.stderr and not (check and done.returncode), done.stderr
        return done


def new_tenant(url):
    created = Api(url, OPERATOR_KEY).create_tenant(name=unique("tenant"))
    return Api(url, created["key"], tenant=created["name"])


def claim(id, value=None, valid_from=None, valid_to=None, **fields):
    value = value or id
    return {
        "id": id,
        "subject": "production",
        "predicate": "deploys_with",
        "value": value,
        "statement": f"Production deploys with {value}.",
        "valid_from": valid_from,
        "valid_to": valid_to,
        "evidence": [{"id": f"ev-{id}"}],
        **fields,
    }


def observation(*claims):
    """The claims, each with evidence of its own. A claim's `source` adds fields to that."""
    evidence = [
        {
            "id": f"ev-{c['id']}",
            "text": c["statement"],
            "visibility": c.get("visibility", "private"),
            **c.get("source", {}),
        }
        for c in claims
    ]
    return {"evidence": evidence, "assertions": [{k: v for k, v in c.items() if k != "source"} for c in claims]}


def json_lines(observations):
    return "".join(json.dumps(line) + "\n" for line in observations).encode()
