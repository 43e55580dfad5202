"""The gateway beside squid and mitmproxy, in front of nginx on loopback."""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from pathlib import Path

import peers
from mocks import TcpMock

# name: path, connections, seconds, reuse
WORK = {
    "16 at once": ("/small", 16, 1, "keep"),
    "one at a time": ("/small", 1, 1, "keep"),
    "new connections": ("/small", 1, 1, "fresh"),
    "200 MB": ("/large", 1, 1, "keep"),
}

HOLD_STREAMS = """
import socket, ssl, sys, time
context, streams = ssl.create_default_context(), []
for _ in range(1000):
    plain = socket.create_connection(("api.test", int(sys.argv[1])))
    streams.append(context.wrap_socket(plain, server_hostname="api.test"))
    streams[-1].sendall(b"GET /stream HTTP/1.1\\r\\nHost: api.test\\r\\n\\r\\n")
assert all(stream.recv(12) == b"HTTP/1.1 200" for stream in streams)
time.sleep(2)
print("held")
"""


def measure(origin, contestants, rounds):
    """{(work, peer): (seconds, the proxy's CPU seconds)} for a request, as medians of turns."""
    samples = {}
    for peer in contestants.values():
        peer.load(origin.port, *WORK["16 at once"])
    for work, arguments in WORK.items():
        for _ in range(rounds):
            for name, peer in contestants.items():
                before = peers.cpu_seconds(peer.pids())
                total, seconds = map(float, peer.load(origin.port, *arguments).split())
                spent = peers.cpu_seconds(peer.pids()) - before
                samples.setdefault((work, name), []).append((seconds / total, spent / total))
    return {
        key: tuple(map(statistics.median, zip(*runs, strict=True))) for key, runs in samples.items()
    }


def speed(origin, contestants, rounds):
    results = measure(origin, contestants, rounds)
    for (work, name), (seconds, cpu) in results.items():
        figures = f"{1 / seconds:9.1f}/s {seconds * 1e6:9.0f} µs each"
        print(f"{work:16} {name:14} {figures}, {cpu * 1e6:8.0f} µs of proxy CPU")

    def rate(work, name):
        return results[work, "squid"][0] / results[work, name][0]

    def added(work):
        direct = results[work, "direct"][0]
        return (results[work, "dwbox"][0] - direct) / (results[work, "squid"][0] - direct)

    return [
        ("rate with the exfiltration rule, to squid's", rate("16 at once", "dwbox"), ">=", 1.2),
        ("rate with a request budget, to squid's", rate("16 at once", "dwbox, budget"), ">=", 1),
        ("added time per request, to squid's", added("one at a time"), "<=", 1),
        ("added time per new connection, to squid's", added("new connections"), "<=", 0.5),
        ("download rate, to squid's", rate("200 MB", "dwbox"), ">=", 1.5),
    ]


def megabytes(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def sink(wire):
    tail = b""
    while not tail.endswith(b"\r\n0\r\n\r\n"):
        tail = tail[-8:] + wire.read_some()
    wire.send(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n")


def memory(origin, dwbox):
    server = TcpMock("sink.test", sink, origin.authority.server_context("sink.test"))
    gateway, peaks = dwbox.gateway, []
    for size in "50M", "5G":
        upload = f"curl -sSf --http1.1 -T - https://{server.authority}/"
        dwbox.shell(f"head -c {size} /dev/zero | {upload}")
        peaks.append(megabytes(gateway, "VmHWM"))
    server.close()
    dwbox.box.write("hold.py", HOLD_STREAMS)
    dwbox.shell(f"ulimit -n 2048; python3 hold.py {origin.port}")
    return [
        ("MB more for a 5 GB upload than for 50 MB", peaks[1] - peaks[0], "<=", 2),
        ("MB at most with 1,000 open streams", megabytes(gateway, "VmHWM"), "<=", 100),
    ]


def soak(origin, dwbox, seconds):
    def work_for(duration):
        end = time.monotonic() + duration
        while time.monotonic() < end:
            for arguments in WORK.values():
                dwbox.load(origin.port, *arguments)
        time.sleep(1)
        pids = dwbox.pids()
        descriptors = sum(Path(f"/proc/{pid}/fd").stat().st_size for pid in pids)
        return sum(megabytes(pid, "RssAnon") for pid in pids), descriptors

    warm, late = work_for(seconds / 5), work_for(seconds * 4 / 5)
    return [
        ("MB gained in the soak", late[0] - warm[0], "<=", 2),
        ("descriptors gained in the soak", late[1] - warm[1], "<=", 0),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mitmdump", help="the program; without it, mitmproxy is left out")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--soak", type=int, default=300, metavar="SECONDS")
    parser.add_argument("--only", choices=["speed", "memory", "soak"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:

        def started(peer):
            return stack.enter_context(contextlib.closing(peer))

        def dwbox(name, rule=peers.EXFILTRATION):
            return started(peers.Dwbox(origin, name, rule))

        origin, rows = started(peers.Origin(Path(folder))), []
        if options.only in (None, "speed"):
            contestants = {"direct": origin, "squid": started(peers.squid(origin))}
            contestants |= {"dwbox": dwbox("speed"), "dwbox, budget": dwbox("budget", peers.BUDGET)}
            if options.mitmdump:
                contestants["mitmproxy"] = started(peers.mitmproxy(origin, options.mitmdump))
            rows += speed(origin, contestants, options.rounds)
        if options.only in (None, "memory"):
            rows += memory(origin, dwbox("memory"))
        if options.only in (None, "soak"):
            rows += soak(origin, dwbox("soak"), options.soak)
    verdicts = [value >= goal if side == ">=" else value <= goal for _, value, side, goal in rows]
    for (what, value, side, goal), met in zip(rows, verdicts, strict=True):
        print(f"{what:46} {value:7.2f}  target {side} {goal:<4} {'met' if met else 'MISSED'}")
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
