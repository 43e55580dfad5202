#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "gateway/confine.h"
#include "tests/unit/unit.h"

// Returns the number of the first expectation that fails, or 0.
static int try_confined(int folder)
{
    int spool = openat(folder, "spool", O_PATH);
    if (!dw_gateway_confine(&(struct dw_root_paths){ 0 }, spool, &(struct dw_error){ 0 }))
        return 1;
    const bool expectations[] = {
        openat(spool, "body", O_RDWR | O_CREAT, 0600) >= 0 && unlinkat(spool, "body", 0) == 0,
        socket(AF_INET, SOCK_STREAM, 0) >= 0,
        openat(folder, "private", O_RDONLY) < 0 && errno == EACCES,
        openat(folder, "new", O_WRONLY | O_CREAT, 0600) < 0 && errno == EACCES,
        socket(AF_UNIX, SOCK_STREAM, 0) < 0,
        kill(getppid(), 0) < 0,
        execl("/bin/false", "false", NULL) < 0,
    };
    for (size_t i = 0; i < DW_COUNT(expectations); i++) {
        if (!expectations[i])
            return (int)i + 2;
    }
    return 0;
}

TEST(the_gateway_keeps_only_its_spool_and_the_network)
{
    char path[] = "/tmp/dwbox-confine-XXXXXX";
    assert_non_null(mkdtemp(path));
    dw_autoclose int folder = open(path, O_PATH);
    dw_autoclose int file = openat(folder, "private", O_WRONLY | O_CREAT, 0600);
    assert_true(file >= 0 && mkdirat(folder, "spool", 0700) == 0);
    pid_t child = fork();
    if (child == 0)
        syscall(SYS_exit_group, try_confined(folder)); // ASan needs more to run _exit.
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(
        unlinkat(folder, "private", 0) | unlinkat(folder, "spool", AT_REMOVEDIR) | rmdir(path), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gateway_keeps_only_its_spool_and_the_network),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
