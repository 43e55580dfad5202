"""Checks Signature Version 4 as AWS documents it, sharing no code with the gateway."""

import hashlib
import hmac
import re
from urllib.parse import parse_qsl, quote, unquote

from .server import Reply

AUTHORIZATION = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Signature:
    def __init__(self, request, keys):
        self.request = request
        found = re.fullmatch(AUTHORIZATION, request.header("authorization"))
        self.key_id, self.scope, self.names, self.given = found.groups()
        self.key = b"AWS4" + keys.get(self.key_id, "").encode()
        for part in self.scope.split("/"):
            self.key = hmac.digest(self.key, part.encode(), "sha256")

    def sign(self, kind, *lines):
        text = "\n".join([kind, self.request.header("x-amz-date"), self.scope, *lines])
        return hmac.new(self.key, text.encode(), "sha256").hexdigest()

    def head_is_valid(self):
        request, names = self.request, self.names.split(";")
        path = unquote(request.path) if "/s3/" in self.scope else re.sub("/+", "/", request.path)
        pairs = parse_qsl(request.target.partition("?")[2], keep_blank_values=True)
        query = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in pairs)
        payload = request.header("x-amz-content-sha256") or sha256(request.body)
        canonical = [request.method, quote(path), "&".join(map("=".join, query))]
        canonical += [f"{name}:{' '.join(request.header(name).split())}" for name in names]
        canonical += ["", self.names, payload]
        needed = {name.lower() for name, _ in request.headers if name.lower().startswith("x-amz-")}
        return (
            needed | {"host"} <= set(names)
            and (len(payload) != 64 or payload == sha256(request.body))
            and self.given == self.sign("AWS4-HMAC-SHA256", sha256("\n".join(canonical).encode()))
        )

    def chunks_are_valid(self):
        kind = self.request.header("x-amz-content-sha256") or ""
        rest, previous, size = (
            bytes(self.request.body),
            self.given,
            kind.startswith("STREAMING-AWS4"),
        )
        while size:
            line, rest = rest.split(b"\r\n", 1)
            digits, given = line.decode().split(";chunk-signature=")
            size = int(digits, 16)
            previous = self.sign(
                "AWS4-HMAC-SHA256-PAYLOAD", previous, sha256(b""), sha256(rest[:size])
            )
            if given != previous:
                return False
            rest = rest[size + 2 :] if size else rest
        if not kind.endswith("SHA256-PAYLOAD-TRAILER"):
            return True
        field, given = rest.decode().split()
        signed = self.sign("AWS4-HMAC-SHA256-TRAILER", previous, sha256(f"{field}\n".encode()))
        return given == f"x-amz-trailer-signature:{signed}"


def signed_service(keys, handler=None):
    """A handler that answers 403 unless one of `keys`, {id: secret}, signed the request."""

    def check(request):
        signature = Signature(request, keys)
        if not (signature.head_is_valid() and signature.chunks_are_valid()):
            return Reply(b"<Error><Code>SignatureDoesNotMatch</Code></Error>", 403)
        if handler:
            return handler(request)
        return Reply(f"{signature.key_id} {signature.scope[9:]} {unquote(request.path)}".encode())

    return check
