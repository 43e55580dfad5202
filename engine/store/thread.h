// engine/store/thread.h: a background thread that leaves every signal to the rest of the program.
#pragma once

#include <pthread.h>
#include <signal.h>

// Returns 0 or an errno value.
static inline int dw_thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}
