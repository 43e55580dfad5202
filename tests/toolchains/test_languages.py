import shutil

from harness import ROOT
from sandbox_support import run_both_ways

SECONDS = 900


def test_npm_installs_a_local_package_and_tests(box):
    box.write("work/helper/package.json", '{"name": "helper", "version": "1.0.0", "bin": "cli.js"}')
    box.write("work/helper/cli.js", "#!/usr/bin/env node\nconsole.log('helper', 6 * 7)", 0o755)
    box.write("work/package.json", '{"name": "app", "scripts": {"test": "helper && node test.js"}}')
    box.write(
        "work/test.js",
        """
        const fs = require("fs"), { execSync } = require("child_process");
        const watcher = fs.watch(".", (_, name) => {
          watcher.close();
          console.log(name, execSync("ls node_modules").toString());
        });
        fs.promises.copyFile("test.js", "copy.js");
        """,
    )
    quiet = {"offline": "true", "update_notifier": "false", "audit": "false", "fund": "false"}
    env = {f"npm_config_{name}": value for name, value in quiet.items()}
    script = "npm pack -s ./helper; npm install -s ./helper-1.0.0.tgz; npm test -s"
    outside, inside = run_both_ways(box, script, env, timeout=SECONDS)
    assert "helper 42\ncopy.js helper\n" in inside
    assert inside == outside


def test_go_builds(box):
    box.write("work/go.mod", "module app\ngo 1.18\n")
    box.write("work/main.go", 'package main\nimport "fmt"\nfunc main() { fmt.Println(6 * 7) }\n')
    env = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOFLAGS": "-buildvcs=false"}
    outside, inside = run_both_ways(box, "go build; ./app; cksum app", env, timeout=SECONDS)
    assert inside.startswith("42\n")
    assert inside == outside


def test_cargo_builds_with_a_build_script(box):
    box.write("work/Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n')
    box.write("work/build.rs", 'fn main() { println!("cargo:rustc-env=ANSWER={}", 6 * 7); }')
    box.write("work/src/main.rs", 'fn main() { println!("{}", env!("ANSWER")); }')
    script = "cargo build --offline; cargo run --offline --release; cksum target/release/app"
    outside, inside = run_both_ways(box, script, timeout=SECONDS)
    assert inside.startswith("42\n")
    assert inside == outside


def test_dwbox_builds_itself(box):
    shutil.copytree(ROOT, box.workspace / "work", ignore=shutil.ignore_patterns("build", ".git"))
    script = "make -j$(nproc) >/dev/null; build/dwbox --version; cksum build/dwbox* build/dwcheck"
    outside, inside = run_both_ways(box, script, timeout=SECONDS)
    assert inside.startswith("dwbox ")
    assert inside == outside
