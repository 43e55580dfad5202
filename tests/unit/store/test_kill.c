// kill -9 at a random moment of opening, deciding, saving, pruning or closing loses no observed
// event whose effect happened. KILLS sets how many times.
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/unit/store/box.h"

#define SEEN_RULE                                 \
    FORBID("seen", "fs:write")                    \
    "when temporal { formerly within 1h " ACTION( \
        "fs:read") "::response{ input.path: context.input.path } };"

struct progress {
    _Atomic bool started;
    _Atomic long reads; // Whose effect has happened.
};

static const char *path_of(char path[32], long number)
{
    snprintf(path, 32, "/secret/%ld", number);
    return path;
}

static _Noreturn void work_until_killed(struct box *box, struct progress *progress, unsigned seed)
{
    char path[32];
    for (;;) {
        struct dw_policy *policy = policy_of(SEEN_RULE);
        progress->started = true;
        box->judge = dw_judge_open(policy, &box->options, &box->err);
        if (!box->judge)
            _exit(1);
        for (int i = rand_r(&seed) % 40; i > 0; i--) {
            if (!box_write(box, "/out") || !box_read(box, path_of(path, progress->reads)))
                _exit(1);
            progress->reads++;
        }
        if (!dw_judge_close(box->judge, &box->err))
            _exit(1);
    }
}

static void assert_remembered(struct box *box, long from, long to)
{
    char path[32];
    box_start(box, SEEN_RULE);
    for (long i = from; i < to; i++) {
        assert_false(box_write(box, path_of(path, i)));
        assert_contains(box->verdict.denial, "[policy: seen]. Earlier: fs:read on '/secret/");
    }
    assert_true(box_write(box, path_of(path, to + 1)));
    box_stop(box);
}

BOX_TEST(no_kill_loses_an_event_whose_effect_happened)
{
    const char *setting = getenv("KILLS");
    long kills = setting ? strtol(setting, NULL, 10) : 30;
    struct progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(progress != MAP_FAILED);
    box->options.limits.max_bytes = 1 << 20;
    unsigned seed = 1;
    for (long round = 0, checked = 0; round < kills; round++) {
        progress->started = false;
        pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0)
            work_until_killed(box, progress, seed);
        for (int i = 0; i < 100000 && !progress->started; i++)
            usleep(100);
        usleep((unsigned)rand_r(&seed) % 30000);
        kill(child, SIGKILL);
        int status = 0;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        // Half the time it is the next victim that must recover.
        if (round % 2) {
            assert_remembered(box, checked, progress->reads);
            checked = progress->reads;
        }
    }
    assert_true(progress->reads > 0);
    assert_remembered(box, 0, progress->reads);
    struct dw_store_audit audit;
    assert_true(box_verify(box, &audit));
    print_message("%ld kills, %ld reads\n", kills, (long)progress->reads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOX_CASE(no_kill_loses_an_event_whose_effect_happened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
