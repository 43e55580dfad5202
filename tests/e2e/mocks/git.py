"""Serves a bare git repository over smart HTTP, and over SSH."""

import contextlib
import os
import subprocess
import threading

from .server import Reply


def make_repository(path):
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", path], check=True)
    subprocess.run(["git", "-C", path, "config", "http.receivepack", "true"], check=True)
    return path


def branches(repository):
    command = ["git", "-C", repository, "branch", "--format=%(refname:short)"]
    return subprocess.check_output(command, text=True).split()


def git_over_http(repository):
    def handler(request):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(repository),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.target.partition("?")[2],
            "CONTENT_TYPE": request.header("content-type") or "",
        }
        result = subprocess.check_output(["git", "http-backend"], input=request.body, env=env)
        head, _, body = result.partition(b"\r\n\r\n")
        return Reply(body, headers=[line.split(": ", 1) for line in head.decode().splitlines()])

    return handler


def git_over_ssh(repository):
    """A handler for a TCP mock. It lets anyone in."""
    import paramiko

    host_key = paramiko.ECDSAKey.generate()

    def pump_in(channel, process):
        with contextlib.suppress(OSError), process.stdin:
            while data := channel.recv(1 << 16):
                process.stdin.write(data)

    def serve(channel, verb):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(["git", verb, repository], **pipes) as process:
            threading.Thread(target=pump_in, args=[channel, process], daemon=True).start()
            while data := process.stdout.read(1 << 16):
                channel.sendall(data)
            channel.send_exit_status(process.wait())
        channel.close()

    class Server(paramiko.ServerInterface):
        def check_auth_none(self, username):
            return paramiko.AUTH_SUCCESSFUL

        def check_channel_request(self, kind, chanid):
            return paramiko.OPEN_SUCCEEDED

        def check_channel_exec_request(self, channel, command):
            verb = "receive-pack" if b"receive-pack" in command else "upload-pack"
            threading.Thread(target=serve, args=[channel, verb], daemon=True).start()
            return True

    def handler(wire):
        with paramiko.Transport(wire.socket) as transport:
            transport.add_server_key(host_key)
            transport.start_server(server=Server())
            transport.join()

    return handler
