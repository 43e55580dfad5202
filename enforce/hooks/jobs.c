#include <sys/eventfd.h>
#include <utlist.h>

#include "enforce/hooks/loop.h"

struct dw_job {
    struct dw_job *next;
    void (*work)(struct dw_host *, void *);
    void *argument;
    bool finished;
};

bool dw_host_do(struct dw_host *host, void (*work)(struct dw_host *, void *), void *argument)
{
    struct dw_job job = { .work = work, .argument = argument };
    pthread_mutex_lock(&host->lock);
    bool here = host->state == DW_HOST_SERVING && pthread_equal(host->thread, pthread_self());
    bool queued = !here && host->state != DW_HOST_CLOSED;
    if (queued) {
        LL_APPEND(host->jobs, &job);
        eventfd_write(host->job_bell, 1);
        while (!job.finished)
            pthread_cond_wait(&host->done, &host->lock);
    }
    pthread_mutex_unlock(&host->lock);
    if (here)
        work(host, argument);
    return here || queued; // NOLINT(*.StackAddressEscape): a finished job has left the list.
}

static void run_jobs(struct dw_host *host, bool close)
{
    eventfd_t ignored;
    eventfd_read(host->job_bell, &ignored);
    pthread_mutex_lock(&host->lock);
    host->thread = pthread_self();
    host->state = DW_HOST_SERVING;
    while (host->jobs) {
        struct dw_job *job = host->jobs;
        host->jobs = job->next;
        pthread_mutex_unlock(&host->lock);
        job->work(host, job->argument);
        pthread_mutex_lock(&host->lock);
        job->finished = true;
        pthread_cond_broadcast(&host->done);
    }
    if (close)
        host->state = DW_HOST_CLOSED;
    pthread_mutex_unlock(&host->lock);
}

void dw_host_post_end(struct dw_host *host)
{
    host->end_wanted = true;
    eventfd_write(host->job_bell, 1);
}

void dw_host_run_jobs(struct dw_host *host)
{
    run_jobs(host, false);
    if (host->end_wanted)
        dw_sandbox_end(host->agent, DW_STATUS_KILLED);
}

void dw_host_close(struct dw_host *host)
{
    dw_sandbox_end(host->agent, 0);
    run_jobs(host, true);
}
