import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from serving import Response

SHOP = "shop=DGDA010&date=2024-01-01"


def order(serial):
    return f"SODGDA01020240101{serial:05}"


def test_curl_draws_numbers_by_query_and_by_body(server):
    def curl(query, *flags):
        url = f"{server.urls['http']}/v1/series/order/next{query}"
        return subprocess.check_output(["curl", "-fsS", "--noproxy", "*", *flags, url], text=True)

    assert curl(f"?{SHOP}", "-X", "POST") == '{"numbers":["SODGDA0102024010100001"]}\n'
    assert order(2) in curl(f"?{SHOP}", "-d", "")
    body = '{"params": {"shop": "DGDA010"}, "count": 2, "date": "2024/1/1"}'
    assert f'["{order(3)}","{order(4)}"]' in curl("", "-d", body)
    assert order(6) in curl("", "-d", "\ufeff" + body, "-H", "Transfer-Encoding: chunked")


def test_a_key_gives_the_same_numbers_however_it_is_sent(server):
    first = server.next("order", SHOP, headers={"Idempotency-Key": "k1"})
    assert server.next("order", SHOP, headers={"Idempotency-Key": '"k1"'}) == first
    assert server.next("order", SHOP, body={"key": "k1"}) == first
    conflict = server.http("POST", f"/v1/series/order/next?{SHOP}&key=k1&count=2")
    assert conflict.problem == (409, "conflict")
    assert server.next("order", SHOP) == [order(2)]


def test_bad_requests_are_named_and_use_nothing(server):
    for query, body, named in [
        ("", None, "shop"), (f"{SHOP}&colour=red", None, "colour"),
        (f"{SHOP}&count=0", None, "count"), (f"{SHOP}&count=10001", None, "--max-batch"),
        (f"{SHOP}&count=1.5", None, "count"), (f"{SHOP}&count", None, "count"),
        (f"{SHOP}&count=1", {"count": 2}, "twice"), (f"{SHOP}&shop=DGDA011", None, "shop"),
        ("shop=DGDA010&date=soon", None, "soon"), ("shop=DGDA010%00x", None, "%00"),
        ("shop=DGDA01%FF", None, "shop"), (SHOP, "count=2", "JSON"), (SHOP, "[]", "array"),
        (SHOP, {"cuont": 2}, "cuont"), (SHOP, {"params": []}, "params"),
        (SHOP, {"params": {"count": 2}}, "beside"), (SHOP, {"count": 2.5}, "whole number"),
        ("&".join(f"p{i}=1" for i in range(33)), None, "32 parameters"),
    ]:
        response = server.http("POST", f"/v1/series/order/next?{query}", body)
        assert response.problem == (400, "invalid"), query
        assert named in response.json["detail"]
    assert server.next("order", SHOP) == [order(1)]


def test_wrong_paths_and_methods(server):
    assert server.http("POST", "/v1/series/nothing/next").problem == (404, "not-found")
    assert server.http("GET", "/%FF").problem == (404, "not-found")
    wrong = server.http("GET", f"/v1/series/order/next?{SHOP}")
    assert (wrong.problem, wrong.headers["Allow"]) == ((405, "method-not-allowed"), "POST")
    assert server.http("POST", "/v1/series/order").headers["Allow"] == "GET, PUT, PATCH, DELETE"
    assert "--leaf" in server.http("GET", "/api/segment/get/fast").json["detail"]
    assert server.http("HEAD", "/healthz").status == 200


def test_exhaustion_is_a_conflict_that_uses_nothing(server):
    series = quote("X{seq:1}")
    assert len(server.next(series, "count=8")) == 8
    assert server.http("POST", f"/v1/series/{series}/next?count=2").problem == (409, "exhausted")
    assert server.next(series) == ["X9"]


def test_templates_and_numbers_stay_text(server):
    series = quote('单/"\\{name}/{seq:2}', safe="")
    assert server.next(series, "name=" + quote("<东>&+%")) == ['单/"\\<东>&+%/01']
    assert server.next(series, "count=2", body={"params": {"name": 7}})[1] == '单/"\\7/02'
    for name in ["北京北京北京北京", 'abcdefghij"klmnopqrs', "abcdefghij\\klmnopqrs"]:
        numbers = server.next(quote("PLAINTEXT{name}/{seq:2}", safe=""), "count=2",
                              body={"params": {"name": name}})
        assert numbers == [f"PLAINTEXT{name}/01", f"PLAINTEXT{name}/02"]


def test_one_connection_gets_rising_numbers_of_any_length(defined, serve):
    connection = serve("--leaf").connection()
    serials = []
    for i in range(400):
        if i % 7 == 3:
            connection.request("GET", "/api/segment/get/fast")
            numbers = [Response(connection.getresponse()).text]
        else:
            connection.request("POST", "/v1/series/fast/next" + ("?count=9" if i % 5 == 0 else ""))
            numbers = Response(connection.getresponse()).json["numbers"]
        serials += [int(number[1:]) for number in numbers]
    assert serials == sorted(set(serials)) and serials[0] == 1


def test_pipelined_requests_are_answered_in_order(server):
    wire = server.wire("http")
    request = f"POST /v1/series/order/next?{SHOP} HTTP/1.1\r\nHost: localhost\r\n"
    wire.send((f"{request}\r\n" * 19 + f"{request}Connection: close\r\n\r\n").encode())
    bodies = [line for line in wire.rest().decode().split("\n") if line.startswith("{")]
    assert bodies == [f'{{"numbers":["{order(serial)}"]}}' for serial in range(1, 21)]


def test_concurrent_clients_leave_no_gap(server):
    with ThreadPoolExecutor(16) as pool:
        numbers = [batch[0] for batch in pool.map(lambda _: server.next("order", SHOP), range(400))]
    assert sorted(numbers) == [order(serial) for serial in range(1, 401)]


def test_a_large_batch_is_streamed(defined, serve):
    response = serve("--max-batch", "300000").http("POST", "/v1/series/fast/next?count=300000")
    assert response.headers["Transfer-Encoding"] == "chunked"
    assert response.json["numbers"] == [f"F{serial}" for serial in range(1, 300001)]


def test_peek_and_preview_use_nothing(server):
    for _ in range(2):
        assert server.http("GET", f"/v1/series/order/peek?{SHOP}").json == {"number": order(1)}
    preview = server.http("POST", "/v1/preview", {"template": "P{seq:3}", "options": {"start": 7}})
    assert preview.json["numbers"] == ["P007", "P008", "P009"]
    assert server.http("GET", f"/v1/series/{quote('P{seq:3}')}/peek").status == 404
    assert len(server.http("GET", "/v1/series").json) == 3
    assert server.next("order", SHOP) == [order(1)]


def test_the_ledger(server, defined):
    numbers = server.next("invoice", "count=400&key=a&date=2024-03-01")
    numbers += server.next("invoice", "count=400&key=b&date=2024-03-01")
    reason = 'typed "twice"\\'
    assert server.http("POST", "/v1/void", {"number": numbers[1], "reason": reason}).status == 204
    assert server.http("POST", "/v1/void", {"number": numbers[2]}).problem == (400, "invalid")
    assert server.http("GET", f"/v1/parse?number={numbers[1]}").json["serial"] == "2"
    for _ in range(6):  # more than may run at once
        audit = server.http("GET", "/v1/series/invoice/audit").json
    assert [entry["number"] for entry in audit["entries"]] == numbers
    assert (audit["entries"][1]["state"], audit["entries"][1]["reason"]) == ("void", reason)
    printed = defined.json("audit", "invoice")
    assert {**audit, "entries": []} == {**printed, "entries": []}
    assert audit["entries"][1].keys() == printed["entries"][1].keys()
    assert server.http("GET", "/v1/series/invoice/audit?date=2023-01-01").json["entries"] == []


def test_a_series_from_definition_to_removal(server):
    path = "/v1/series/ticket"
    definition = {"template": "T{seq:2}", "options": {"start": 98}}
    assert server.http("PUT", path, definition).json["capacity"] == "2"
    assert server.http("PUT", path, definition).status == 200
    assert server.http("PUT", path, {"template": "U{seq:2}"}).problem == (409, "conflict")
    assert server.next("ticket", "count=2") == ["T98", "T99"]
    assert server.http("PATCH", path, {"template": "T{seq:3}"}).status == 200
    assert server.next("ticket") == ["T100"]
    [series] = server.http("GET", f"{path}/status").json["series"]
    assert series["counters"][0]["last"] == "T100"

    exported = server.http("GET", "/v1/definitions").text
    assert server.http("DELETE", path).status == 204
    assert server.http("POST", "/v1/definitions?dry_run=true", exported).json["added"] == ["ticket"]
    assert server.http("POST", "/v1/definitions?dry-run=true", exported).status == 400
    assert server.http("POST", f"{path}/next").status == 404
    assert server.http("POST", "/v1/definitions", exported).status == 200
    assert server.next("ticket") == ["T101"]


def test_leaf_paths_give_bare_numbers(embedded, serve):
    embedded("series", "add", "leaf-segment-test", "{seq}", "--mode", "block", "--start", "4001",
             "--namespace", "leaf-segment-test")
    embedded("series", "add", "ids", "--snowflake", "--epoch", "2010-11-04T01:42:54.657Z")
    server = serve(env={"BIZID_LEAF": "true"})
    assert server.http("HEAD", "/api/segment/get/leaf-segment-test").status == 405
    response = server.http("GET", "/api/segment/get/leaf-segment-test?_=1")
    assert (response.text, response.headers["Cache-Control"]) == ("4001", "no-store")
    ids = [int(server.http("GET", "/api/snowflake/get/ids").text) for _ in range(20)]
    assert ids == sorted(set(ids)) and ids[0] > 1 << 60
    assert int(server.wire()("BIZID.NEXT", "ids")) > ids[-1]
