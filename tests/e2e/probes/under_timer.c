// under_timer TICKS: makes hooked calls until a 1 kHz timer, whose handler lacks SA_RESTART, has
// fired that often. Prints the ticks, and how many calls failed with EINTR.
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t ticks;

static void on_tick(int signal_number)
{
    (void)signal_number;
    ticks++;
}

// A call that is made twice shows too: the second mkdir or rename would fail.
static int interrupted(int result, const char *call)
{
    if (result < 0 && errno != EINTR)
        err(1, "%s", call);
    return result < 0;
}

static int make_calls(void)
{
    struct stat status;
    int fd = open("file", O_WRONLY | O_CREAT | O_EXCL, 0600);
    int count = interrupted(fd, "open");
    close(fd);
    count += interrupted(stat("file", &status), "stat");
    count += interrupted(mkdir("folder", 0700), "mkdir");
    count += interrupted(rename("file", "folder/file"), "rename");
    count += interrupted(unlink("folder/file"), "unlink");
    return count + interrupted(rmdir("folder"), "rmdir");
}

int main(int argc, char **argv)
{
    long wanted = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    const struct itimerval period = { { 0, 1000 }, { 0, 1000 } };
    if (sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL) != 0 ||
        setitimer(ITIMER_REAL, &period, NULL) != 0)
        err(1, "start the timer");
    int interruptions = 0;
    while (ticks < wanted && interruptions == 0)
        interruptions = make_calls();
    printf("%d %d\n", ticks, interruptions);
    return 0;
}
