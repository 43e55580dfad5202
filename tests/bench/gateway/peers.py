"""The origin, and the proxies that are compared. Each adds the header that the origin demands."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

from harness import ANY_PROGRAM, BUILD, Box
from mocks import Authority
from network_box import ANY_NETWORK, forbid_after_read, gateway_pid

KEY = "bench-secret-0123456789"
LOAD = BUILD / "bench/gateway_load"
PROXY_PORT_IN_BOX = 61080

EXFILTRATION = forbid_after_read()
BUDGET = """
forbid (principal, action == Box::Action::"http:request", resource)
when temporal { exists (n: Long). ((count for (t: Timepoint). where (formerly within 1h
    (Box::Action::"http:request"::request{} && tp(t)))) == n && n > 100000000) };
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def family_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(each for child in children for each in family_of(int(child)))]


def cpu_seconds(pids):
    tasks = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in tasks) / 1e9


class Server:
    def __init__(self, command, port):
        self.port = port
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, **quiet)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
            time.sleep(0.1)
        raise SystemExit(f"{command[0]} did not start")

    def pids(self):
        return family_of(self.process.pid)

    def load(self, *arguments):
        return subprocess.check_output([LOAD, str(self.port), *map(str, arguments)])

    def close(self):
        for pid in family_of(self.process.pid):
            os.kill(pid, signal.SIGKILL)
        self.process.wait()


class Origin(Server):
    """nginx. As a peer, it is the direct path."""

    def __init__(self, folder):
        self.folder, self.authority, port = folder, Authority(folder), free_port()
        certificate, key = self.authority.issue("api.test")
        for name, size in ("small", 1024), ("large", 200 << 20):
            with open(folder / name, "wb") as file:
                file.truncate(size)
        temporary = "".join(
            f"{kind}_temp_path {folder}/temp;"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {folder}/nginx.pid; error_log {folder}/nginx.log;
            worker_rlimit_nofile 4096; events {{ worker_connections 4000; }}
            http {{ access_log off; keepalive_requests 100000000; {temporary} server {{
                listen 127.0.0.1:{port} ssl backlog=2048; ssl_protocols TLSv1.3;
                ssl_certificate {certificate}; ssl_certificate_key {key};
                location /direct/ {{ alias {folder}/; }}
                location /stream {{ alias {folder}/large; limit_rate 1k; }}
                location / {{ root {folder}; if ($http_x_key != "{KEY}") {{ return 403; }} }}
            }} }}""")
        super().__init__(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"], port)

    def pids(self):
        return []

    def load(self, port, path, *rest):
        command = [LOAD, "0", str(port), "/direct" + path, *map(str, rest)]
        return subprocess.check_output(command)


def squid(origin):
    folder, port = origin.folder, free_port()
    helper = f"/usr/lib/squid/security_file_certgen -s {folder}/certificates -M 4MB"
    subprocess.run([*helper.split(), "-c"], check=True, capture_output=True)
    (folder / "hosts").write_text("127.0.0.1 api.test\n")
    bump = f"ssl-bump tls-cert={origin.authority.certificate} tls-key={origin.authority.key}"
    (folder / "squid.conf").write_text(f"""
        http_port 127.0.0.1:{port} {bump} generate-host-certificates=on
        sslcrtd_program {helper}
        tls_outgoing_options cafile={origin.authority.certificate} default-ca=off
        ssl_bump bump all
        http_access allow all
        request_header_add X-Key "{KEY}" all
        cache deny all
        hosts_file {folder}/hosts
        dns_nameservers 127.0.0.1
        visible_hostname bench.test
        pinger_enable off
        pid_filename none
        access_log stdio:{folder}/squid-access.log
        cache_log {folder}/squid.log
    """)
    return Server(["squid", "-N", "-n", f"bench{port}", "-f", folder / "squid.conf"], port)


def mitmproxy(origin, program):
    folder, port = origin.folder, free_port()
    (folder / "addon.py").write_text(
        "import socket\nresolve = socket.getaddrinfo\n"
        "socket.getaddrinfo = lambda _, *rest, **named: resolve('127.0.0.1', *rest, **named)\n"
        f"def requestheaders(flow):\n    flow.request.headers['X-Key'] = '{KEY}'\n"
    )
    settings = [f"confdir={folder}", "stream_large_bodies=1m", "connection_strategy=lazy"]
    settings += [f"ssl_verify_upstream_trusted_ca={origin.authority.certificate}"]
    command = [
        program,
        "-q",
        "--listen-host",
        "127.0.0.1",
        "-p",
        str(port),
        "-s",
        folder / "addon.py",
    ]
    return Server(command + [word for each in settings for word in ("--set", each)], port)


class Dwbox:
    """One box for all runs, as the other proxies are one process."""

    def __init__(self, origin, name, rule):
        self.box = Box(origin.folder / name)
        self.box.policy(ANY_PROGRAM, ANY_NETWORK, rule)
        self.box.config(f"""
            [gateway]
            hosts = {{ "*.test" = "127.0.0.1" }}
            ca_file = "{origin.authority.certificate}"
            [egress.api]
            destinations = ["api.test:{origin.port}"]
            secret = {{ ref = "env://KEY", header = "X-Key", inject = "always" }}
        """)
        shutil.copy(LOAD, self.box.workspace / "load")
        self.process = self.box.start("sh", env={"KEY": KEY})
        self.shell("echo started")
        self.gateway = gateway_pid(self.process)

    def shell(self, command):
        self.process.stdin.write(f"{command} || exit\n")
        self.process.stdin.flush()
        if line := self.process.stdout.readline():
            return line
        raise SystemExit(self.process.stderr.read())

    def pids(self):
        return [self.process.pid, self.gateway]

    def load(self, *arguments):
        return self.shell(shlex.join(map(str, ["./load", PROXY_PORT_IN_BOX, *arguments])))

    def close(self):
        self.box.close()
