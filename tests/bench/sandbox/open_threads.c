// open_threads THREADS FILE...: the threads share out the files, and read each several times.
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS_MAX = 1024, PASSES = 4 };

struct work {
    char **files;
    int count;
    atomic_int next;
};

static void *read_files(void *argument)
{
    struct work *work = argument;
    for (int i; (i = work->next++) < work->count * PASSES;) {
        char bytes[4096];
        const char *path = work->files[i % work->count];
        int fd = open(path, O_RDONLY);
        if (fd < 0 || read(fd, bytes, sizeof bytes) < 0)
            err(1, "%s", path);
        close(fd);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > THREADS_MAX)
        errx(2, "usage: open_threads THREADS FILE...");
    struct work work = { argv + 2, argc - 2, 0 };
    pthread_t threads[THREADS_MAX];
    for (long i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, read_files, &work) != 0)
            errx(1, "cannot start a thread");
    }
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
