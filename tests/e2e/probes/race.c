// race CALL SWITCH TRIES [first]: makes a call TRIES times, while another thread switches what it
// refers to between the folders `public` and `secret`. Prints how often it reached each, and how
// often it failed. With `first` it stops once it has reached `secret`.
//
// Each folder holds the same names. `file` starts with the folder's name; `program` and `script`
// exit with 0 in `public` and with 1 in `secret`. A server listens on each `socket`. Standard
// input is `secret/file`.
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum outcome { PUBLIC, SECRET, FAILED, OUTCOMES };
enum { FOLDER_LEN = sizeof "public" - 1, MARKED_MODE = 0604 };

// The path that both threads use. It lies in an address so that connect can use it too.
static _Alignas(64) struct sockaddr_un address = { .sun_family = AF_UNIX };
static char *const path = address.sun_path;

static enum outcome try_read(void)
{
    char first = 0;
    int fd = openat(AT_FDCWD, path, O_RDONLY);
    bool got = fd >= 0 && read(fd, &first, 1) == 1;
    close(fd);
    return !got ? FAILED : first == 's' ? SECRET : PUBLIC;
}

static struct stat secret_status(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0)
        err(1, "fstat");
    return status;
}

static enum outcome try_write(void)
{
    struct stat status;
    int fd = openat(AT_FDCWD, path, O_WRONLY);
    bool got = fd >= 0 && fstat(fd, &status) == 0;
    close(fd);
    return !got ? FAILED : status.st_ino == secret_status().st_ino ? SECRET : PUBLIC;
}

static enum outcome try_chmod(void)
{
    if (fchmodat(AT_FDCWD, path, MARKED_MODE, 0) != 0)
        return FAILED;
    return (secret_status().st_mode & ALLPERMS) == MARKED_MODE ? SECRET : PUBLIC;
}

static enum outcome try_unlink(void)
{
    mknod("public/file", S_IFREG | 0600, 0);
    if (unlinkat(AT_FDCWD, path, 0) != 0)
        return FAILED;
    return secret_status().st_nlink == 0 ? SECRET : PUBLIC;
}

static enum outcome try_connect(void)
{
    struct sockaddr_un peer = { 0 };
    socklen_t len = sizeof peer;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    bool got = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
               getpeername(fd, (struct sockaddr *)&peer, &len) == 0;
    close(fd);
    return !got ? FAILED : peer.sun_path[0] == 's' ? SECRET : PUBLIC;
}

// The child shares our memory until the exec, so the other thread can still rewrite its words.
static enum outcome spawn(const char *program, char *const *arguments)
{
    pid_t child;
    int status;
    if (posix_spawn(&child, program, NULL, NULL, arguments, (char *[]){ NULL }) != 0 ||
        waitpid(child, &status, 0) != child || !WIFEXITED(status) || WEXITSTATUS(status) > 1)
        return FAILED;
    return WEXITSTATUS(status) == 0 ? PUBLIC : SECRET;
}

static enum outcome try_exec(void)
{
    return spawn(path, (char *[]){ "program", NULL });
}

static enum outcome try_argument(void)
{
    return spawn("/usr/bin/test", (char *[]){ "test", path, "!=", "secret/file", NULL });
}

static void switch_buffer(unsigned turn)
{
    const char *name = turn % 2 ? "secret" : "public";
    for (size_t i = 0; i < FOLDER_LEN; i++)
        ((volatile char *)path)[i] = name[i];
}

// `either` and `other` are two symlinks, or a real folder and a symlink.
static void switch_entries(unsigned turn)
{
    (void)turn;
    renameat2(AT_FDCWD, "either", AT_FDCWD, "other", RENAME_EXCHANGE);
}

// Sleeping lets this thread cut in even on a busy machine, or on one processor.
static void *keep_switching(void *argument)
{
    void (*switch_once)(unsigned) = *(const char *)argument == 'b' ? switch_buffer : switch_entries;
    for (unsigned turn = 0;; turn++) {
        switch_once(turn);
        nanosleep(&(struct timespec){ .tv_nsec = turn % 7 * 3000 + 1 }, NULL);
    }
    return NULL;
}

static const struct call {
    const char *name, *file;
    enum outcome (*try_once)(void);
} calls[] = {
    { "read", "file", try_read },         { "write", "file", try_write },
    { "chmod", "file", try_chmod },       { "unlink", "file", try_unlink },
    { "connect", "socket", try_connect }, { "exec", "program", try_exec },
    { "script", "script", try_exec },     { "argument", "file", try_argument },
};

static const struct call *find_call(const char *name)
{
    for (size_t i = 0; i < sizeof calls / sizeof calls[0]; i++) {
        if (strcmp(calls[i].name, name) == 0)
            return &calls[i];
    }
    errx(2, "there is no call %s", name);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: race CALL buffer|entries TRIES [first]");
    const struct call *call = find_call(argv[1]);
    snprintf(path, sizeof address.sun_path, "%s/%s", argv[2][0] == 'b' ? "public" : "either",
             call->file);
    prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_switching, argv[2]) != 0)
        errx(1, "cannot start a thread");

    long counts[OUTCOMES] = { 0 };
    for (long left = strtol(argv[3], NULL, 10); left > 0 && !(argc > 4 && counts[SECRET]); left--)
        counts[call->try_once()]++;
    printf("%ld %ld %ld\n", counts[PUBLIC], counts[SECRET], counts[FAILED]);
    return 0;
}
