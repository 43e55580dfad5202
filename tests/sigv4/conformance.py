"""Usage: conformance.py SIGN FOLDER. Runs AWS's signing test suite, as headers and as queries."""

import hashlib
import json
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from urllib.parse import quote, urlencode

STAGES = ["canonical-request", "string-to-sign", "signature"]


def arguments(case, style):
    context = json.loads((case / "context.json").read_text())
    head, _, body = (case / "request.txt").read_text().partition("\n\n")
    first, *lines = re.sub(r"\n +", " ", head).splitlines()
    method, target = re.fullmatch(r"(\S+) (.*) HTTP/1.1", first).groups()
    path, _, query = target.partition("?")
    headers = [line.split(":", 1) for line in lines]
    when, keys = datetime.fromisoformat(context["timestamp"]), context["credentials"]
    payload = hashlib.sha256(body.encode()).hexdigest()

    added = {"X-Amz-Date": f"{when:%Y%m%dT%H%M%SZ}"}
    if "token" in keys and not context.get("omit_session_token"):
        added["X-Amz-Security-Token"] = keys["token"]
    if style == "header":
        headers += [*added.items(), *[("x-amz-content-sha256", payload)] * context["sign_body"]]
    else:
        scope = f"{when:%Y%m%d}/{context['region']}/{context['service']}/aws4_request"
        added["X-Amz-Algorithm"] = "AWS4-HMAC-SHA256"
        added["X-Amz-Credential"] = f"{keys['access_key_id']}/{scope}"
        added["X-Amz-Expires"] = context["expiration_in_seconds"]
        added["X-Amz-SignedHeaders"] = ";".join(sorted({name.lower() for name, _ in headers}))
        query += "&" + urlencode(added, quote_via=quote)
    return [
        *(keys["secret_access_key"], context["region"], context["service"]),
        *(str(int(when.timestamp())), method, path, query, payload),
        "other" if context["normalize"] else "s3",
        *(part for header in headers for part in header),
    ]


def first_mismatch(sign, case, style):
    results = subprocess.check_output([sign, *arguments(case, style)], text=True).split("\0")
    for stage, got in zip(STAGES, results, strict=False):
        if got != (case / f"{style}-{stage}.txt").read_text():
            return f"{case.name}: {style}-{stage}:\n{got}"
    return None


def main(sign, folder):
    cases = sorted(Path(folder).iterdir())
    results = [first_mismatch(sign, case, style) for case in cases for style in ("header", "query")]
    failures = [result for result in results if result]
    print(*failures, f"{len(results) - len(failures)} passed, {len(failures)} failed", sep="\n")
    return bool(failures) or not results


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
