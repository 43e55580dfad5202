"""Runs toml-test's TOML 1.0 cases. Usage: conformance.py CONVERTER FOLDER"""

import json
import re
import subprocess
import sys
from pathlib import Path


def normal(node):
    """Makes different spellings of one number or time equal."""
    if isinstance(node, list):
        return [normal(item) for item in node]
    if not isinstance(node.get("type"), str):
        return {key: normal(value) for key, value in node.items()}
    kind, text = node["type"], node["value"]
    if kind == "float":
        return kind, repr(float(text))
    if kind.startswith(("date", "time")):
        text = re.sub(r"(\.\d*?)0*(?!\d)", r"\1", text.upper().replace(" ", "T"))
        return kind, re.sub(r"\.(?!\d)", "", text)
    return kind, text


def passes(converter, case, valid):
    result = subprocess.run([converter, case], capture_output=True, check=False)
    if not valid:
        return result.returncode == 1 and result.stderr.startswith(f"{case}:".encode())
    expected = json.loads(case.with_suffix(".json").read_bytes())
    return result.returncode == 0 and normal(json.loads(result.stdout)) == normal(expected)


def main(converter, folder):
    listed = (folder / "files-toml-1.0.0").read_text().split()
    cases = [name for name in listed if name.endswith(".toml")]
    failed = [n for n in cases if not passes(converter, folder / n, n.startswith("valid/"))]
    for name in failed:
        print("FAILED", name)
    print(f"toml: {len(cases) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed or not cases else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
