"""CPython's own tests of files and processes."""

import json

import pytest
from sandbox_support import run_both_ways

RUNNER = """
    import json, sys, unittest
    import test.support
    test.support.use_resources = []  # None of those that use the network.

    class Recorder(unittest.TestResult):
        started = []
        def startTest(self, case):
            super().startTest(case)
            self.started.append(case.id())

    report = open("report.json", "w")
    result = Recorder()
    unittest.defaultTestLoader.loadTestsFromName("test." + sys.argv[1]).run(result)
    outcomes = dict.fromkeys(result.started, "passed")
    for case, reason in result.skipped:
        outcomes[getattr(case, "test_case", case).id()] = "skipped: " + reason
    for case, trace in result.errors + result.failures:
        outcomes[getattr(case, "test_case", case).id()] = "failed: " + trace[-400:]
    json.dump(outcomes, report)
    report.close()
"""
# The tests that end otherwise in a box, each for a reason that docs/sandbox.md gives.
DIFFERENCES = {
    "test_user": "changing to another user gives EINVAL, not EPERM",
    "test_group": "changing to another group gives EINVAL, not EPERM",
}


@pytest.mark.parametrize("module", ["os", "posix", "shutil", "tempfile", "pathlib", "subprocess"])
def test_the_results_are_the_same(box, module):
    box.write("work/runner.py", RUNNER)
    script = f"python3 -B runner.py test_{module} >&2; cat report.json"
    outside, inside = map(json.loads, run_both_ways(box, script, timeout=900))
    assert list(inside.values()).count("passed") > 50
    differences = {
        name: f"outside {outside.get(name)}; inside {inside.get(name)}"
        for name in outside | inside
        if outside.get(name, "").split(":")[0] != inside.get(name, "").split(":")[0]
        and name.rpartition(".")[2] not in DIFFERENCES
    }
    assert not differences, json.dumps(differences, indent=1)
