import re

from harness import DWBOX, output


def test_version(box):
    assert re.fullmatch(r"dwbox \d+\.\d+\.\d+\n", output(box.outside(DWBOX, "--version")))


def test_an_unknown_command_is_named_as_plain_text(box):
    result = box.outside(DWBOX, "\x1b[2Jfrobnicate")
    assert result.returncode == 2
    assert "no command `\\x1b[2Jfrobnicate`" in result.stderr
