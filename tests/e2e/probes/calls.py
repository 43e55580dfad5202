"""Evaluates each argument as Python, and prints the results as a JSON list.

The expressions can make raw system calls by name. A failure's result is its errno's name.
"""

import ctypes
import errno
import json
import os
import socket
import stat
import sys

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long
number_of = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name


def as_argument(value):
    if isinstance(value, int):
        return ctypes.c_long(value)
    return os.fsencode(value) if isinstance(value, str) else value


def call(name, *arguments):
    number = name if isinstance(name, int) else number_of(name.encode())
    padded = (*arguments, 0, 0, 0, 0, 0, 0)[:6]
    result = libc.syscall(*map(as_argument, (number, *padded)))
    if result < 0:
        raise OSError(ctypes.get_errno(), name)
    return result


def longs(*values):
    return (ctypes.c_long * len(values))(*values)


def words(*values):
    return (ctypes.c_char_p * (len(values) + 1))(*map(os.fsencode, values), None)


def buffer():
    return ctypes.create_string_buffer(4096)


def read(path):
    with open(path) as file:
        return file.read()


def write(path, text="new"):
    with open(path, "w") as file:
        return file.write(text)


def bind(path):
    with socket.socket(socket.AF_UNIX) as unix:
        unix.bind(path)


def connect(path):
    with socket.socket(socket.AF_UNIX) as unix:
        unix.connect(path)


def in_child(work):
    """Returns the status of a child that does `work`, such as an exec, or raises its error."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.dup2(2, 1)
            work()
        except OSError as error:
            os.write(writer, bytes([error.errno]))
        finally:
            os._exit(0)
    os.close(writer)
    failure = os.read(reader, 1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if failure:
        raise OSError(failure[0], "child")
    return status


def run(*command):
    return in_child(lambda: os.execv(command[0], command))


def memory_file(content):
    fd = os.memfd_create("program", 0)
    os.write(fd, content)
    return fd


NAMES = {
    **{name: value for name, value in vars(os).items() if name.startswith("O_")},
    "CWD": -100,
    "AT_SYMLINK_NOFOLLOW": 0x100,
    "AT_REMOVEDIR": 0x200,
    "AT_SYMLINK_FOLLOW": 0x400,
    "AT_EMPTY_PATH": 0x1000,
    "RENAME_EXCHANGE": 2,
    "S_IFIFO": stat.S_IFIFO,
}


def evaluate(expression, names):
    try:
        return eval(expression, names)
    except OSError as error:
        return errno.errorcode[error.errno].replace("ENOTSUP", "EOPNOTSUPP")


if __name__ == "__main__":
    names = globals() | NAMES
    print(json.dumps([evaluate(each, names) for each in sys.argv[1:]], default=repr))
