"""A throwaway certificate authority, made with the openssl command."""

import ipaddress
import ssl
import subprocess


def _alternative_name(name):
    try:
        return f"IP:{ipaddress.ip_address(name)}"
    except ValueError:
        return f"DNS:{name}"


class Authority:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._issued = 0
        self.certificate, self.key = self._make("ca", "-addext", "keyUsage=critical,keyCertSign")

    def _make(self, label, *options):
        certificate, key = self._folder / f"{label}.pem", self._folder / f"{label}.key"
        command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN=mock {label}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-keyout", key, "-out", certificate, *options]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, key

    def issue(self, *names):
        """Returns the paths of a server's certificate and key."""
        self._issued += 1
        return self._make(
            f"server-{self._issued}",
            *("-CA", self.certificate, "-CAkey", self.key),
            *("-addext", "basicConstraints=critical,CA:FALSE"),
            *("-addext", "subjectAltName=" + ",".join(map(_alternative_name, names))),
        )

    def server_context(self, *names):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.issue(*names))
        return context
