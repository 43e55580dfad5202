"""Quick toolchains give the same results inside as outside. tests/toolchains has the slow ones."""

from sandbox_support import run_both_ways


def test_git_clones_commits_and_rebases(box):
    box.write("work/one", "one\n")
    identity = {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in (("NAME", "T"), ("EMAIL", "t@mail.test"), ("DATE", "1700000000 +0000"))
    }
    script = """
        git init -q -b main origin; cp one origin; cd origin
        ln -s one link; git add .; git commit -qm first; cd ..
        git clone -q origin clone; git clone -q "file://$PWD/origin" packed
        cd origin; mkdir deep; git mv one deep; git commit -qam moved; cd ../clone
        echo two >two; chmod +x two; git add two; git commit -qm second
        echo more >>two; git stash -q; git pull -q --rebase; git stash pop -q >&2
        git gc -q; git fsck --no-dangling
        git status --short; git log --format='%H %s'; git ls-files -s
    """
    outside, inside = run_both_ways(box, script, identity)
    assert [line[41:] for line in inside.splitlines()[1:4]] == ["second", "moved", "first"]
    assert inside == outside


def test_make_builds_with_gcc(box):
    box.write("work/answer.c", "int answer(void) { return 42; }")
    main = '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%d\\n", answer()); }'
    box.write("work/main.c", main)
    box.write(
        "work/Makefile",
        "CFLAGS = -O2 -MMD\nmain: main.o libanswer.a(answer.o)\n\tgcc -o $@ main.o libanswer.a",
    )
    outside, inside = run_both_ways(box, "make -s -j4 >/dev/null; ./main; cksum main; ls")
    assert inside.startswith("42\n")
    assert inside == outside
