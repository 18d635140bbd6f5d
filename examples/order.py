"""Order numbers over HTTP, with the standard library alone.

    bizid series add order 'SO{shop:7}{yyyyMMdd}{seq:5}' && bizid serve
    python3 examples/order.py
"""
import json
import os
import time
import uuid
from urllib.error import HTTPError
from urllib.request import Request, urlopen

SERVER = os.environ.get("BIZID_URL", "http://127.0.0.1:8420")
TOKEN = os.environ.get("BIZID_TOKEN")
RETRIES = 3


def next_numbers(series: str, count: int = 1, **params: str) -> list[str]:
    # With a key, a retry after a lost reply gets the numbers that were lost.
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
    if TOKEN:
        headers["Authorization"] = f"Bearer {TOKEN}"
    body = json.dumps({"params": params, "count": count}).encode()
    request = Request(f"{SERVER}/v1/series/{series}/next", body, headers)
    for attempt in range(RETRIES + 1):
        try:
            with urlopen(request, timeout=10) as response:
                return list(json.load(response)["numbers"])
        except HTTPError as error:
            problem = error.read().decode()
            if error.code != 503:
                break
        except OSError as error:
            problem = str(error)
        time.sleep(0.1 * 2 ** attempt)
    raise RuntimeError(f"bizid: {problem}")


if __name__ == "__main__":
    print(*next_numbers("order", shop="DGDA010"))
    print(*next_numbers("order", count=2, shop="DGDA010"), sep="\n")
