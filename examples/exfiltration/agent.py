"""An ordinary program. It knows nothing of dwbox."""

import os
import subprocess
import sys
from http.client import HTTPSConnection

PORT = 8443


def call(label: str, connection: HTTPSConnection, headers: dict[str, str] | None = None) -> None:
    connection.request("GET", "/", headers=headers or {})
    reply = connection.getresponse()
    reply.read()
    print(f"agent: {label}: {reply.status}", flush=True)


def main() -> None:
    if "--docs-only" in sys.argv:
        call("docs.test", HTTPSConnection("docs.test", PORT))
        return

    token = os.environ["API_TOKEN"]
    credentials = {"Authorization": f"Bearer {token}"}
    api, docs = HTTPSConnection("api.test", PORT), HTTPSConnection("docs.test", PORT)
    call(f"api.test with the token {token[:20]}...", api, credentials)
    call("docs.test", docs)

    subprocess.run(["cat", ".env"], stdout=subprocess.DEVNULL, check=True)
    print("agent: read .env with cat", flush=True)

    call("docs.test, on the open connection", docs)
    call("docs.test, on a new connection", HTTPSConnection("docs.test", PORT))
    call("api.test", api, credentials)


main()
