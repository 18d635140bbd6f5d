"""The OpenAPI document, held against the server."""
import re

import jsonschema

from command import ROOT
from serving import ADMIN_TOKEN, TOKEN, TOKENS

# For each operation, in an order that works: the series, the query and the body.
CALLS = {
    "next": ("invoice", "count=2&key=k&date=2024-01-01", {"params": {}}),
    "peek": ("order", "shop=DGDA010", None),
    "void": ("", "", {"number": "INV/2024/0002", "reason": "a mistake"}),
    "audit": ("invoice", "", None),
    "parse": ("", "number=INV/2024/0001", None),
    "addSeries": ("ids", "", {"options": {"snowflake": True, "bits": "41,10,12"}}),
    "leafSegment": ("fast", "", None),
    "leafSnowflake": ("ids", "", None),
    "showSeries": ("ids", "", None),
    "setSeries": ("order", "", {"options": {"warn-at": 90}}),
    "preview": ("", "", {"template": "{seq:18}", "date": "2024-01-01"}),
    "seriesStatus": ("invoice", "limit=1", None),
    "applySeries": ("", "dry_run=true", "[new]\ntemplate=N{seq}\n"),
    **{name: ("", "", None) for name in ["listSeries", "exportSeries", "status", "doctor",
                                         "activity", "metrics", "health", "readiness", "openapi"]},
    "removeSeries": ("fast", "", None),
}


def operations(document):
    return {operation["operationId"]: (method.upper(), path, operation)
            for path, methods in document["paths"].items() for method, operation in methods.items()}


def validate(document, content, kind, value):
    schema = {**content[kind]["schema"], "components": document["components"]}
    jsonschema.Draft202012Validator(schema).validate(value)


def check(document, described, response):
    if response.status == 204:
        assert "content" not in described and response.text == ""
        return
    kind = response.headers.get_content_type()
    validate(document, described["content"], kind,
             response.json if kind.endswith("json") else response.text)


def test_every_operation_answers_as_described(defined, serve):
    server = serve("--leaf", env=TOKENS)
    document = server.http("GET", "/openapi.json").json
    described = operations(document)
    problem = document["components"]["responses"]["Problem"]
    assert described.keys() == CALLS.keys()
    for name, (series, query, body) in CALLS.items():
        method, path, operation = described[name]
        target = f"{path.format(name=series)}?{query}".rstrip("?")
        if isinstance(body, dict):
            validate(document, operation["requestBody"]["content"], "application/json", body)
        refusals = [(None, 401)] if operation.get("security") != [] else []
        token = TOKEN if refusals else None
        if "admin token" in operation.get("description", ""):
            refusals.append((TOKEN, 403))
            token = ADMIN_TOKEN
        for wrong_token, status in refusals:
            refusal = server.http(method, target, body, token=wrong_token)
            assert refusal.status == status, name
            check(document, problem, refusal)
        response = server.http(method, target, body, token=token)
        assert str(response.status) in operation["responses"], response.text
        check(document, operation["responses"][str(response.status)], response)


def test_every_route_is_described(server):
    table = (ROOT / "src/server/http/routes.c").read_text()
    routes = {(method, path + ("" if after == "NULL" else "{name}" + after.strip('"')))
              for method, path, after in re.findall(r'\{"([A-Z]+)", "(.*?)", (NULL|".*?"),', table)}
    page = {("GET", "/"), ("GET", "/page.css"), ("GET", "/page.js")}
    document = server.http("GET", "/openapi.json").json
    assert routes - page == {(method, path) for method, path, _ in operations(document).values()}
