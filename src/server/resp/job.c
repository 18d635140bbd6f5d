#include "server/resp/job.h"

#include "server/resp/reply.h"

enum {
    JOBS_MAX = 256,
    FOLLOWING_MAX = 4096,
    /* A merged job holds back what follows, in case it has to be taken apart, so a short run in a
     * mixed pipeline is better off unmerged. */
    MERGED_MIN = 4
};

static bz_job *job_at(const GList *link)
{
    return link != NULL ? link->data : NULL;
}

static void on_mail(uv_async_t *wake)
{
    bz_mailbox *mailbox = wake->data;
    pthread_mutex_lock(&mailbox->lock);
    bz_job *job = g_steal_pointer(&mailbox->first);
    mailbox->end = &mailbox->first;
    pthread_mutex_unlock(&mailbox->lock);
    while (job != NULL) {
        bz_job *next = job->next_finished;
        job->finished = true;
        /* Jobs of one client tend to finish together, and then share a write. */
        if (next == NULL || next->client != job->client) {
            mailbox->notify(job->client);
        }
        job = next;
    }
}

int bz_mailbox_open(bz_mailbox *mailbox, uv_loop_t *loop, void (*notify)(bz_client *client))
{
    *mailbox =
        (bz_mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .end = &mailbox->first, .notify = notify};
    mailbox->wake.data = mailbox;
    return uv_async_init(loop, &mailbox->wake, on_mail);
}

bz_job *bz_job_new(bz_client *client, bz_job_kind kind, const bz_resp_request *request,
                   const char *series)
{
    size_t series_size = strlen(series) + 1;
    bz_job *job = g_malloc(sizeof *job + request->size + series_size);
    *job = (bz_job){.client = client, .kind = kind, .requests = 1, .size = request->size};
    job->series = memcpy(mempcpy(job->request, request->bytes, job->size), series, series_size);
    job->link.data = job;
    g_queue_push_tail_link(&client->jobs, &job->link);
    return job;
}

bz_job *bz_job_merge(bz_client *client, bz_job_kind kind, const bz_resp_request *request,
                     const char *series, size_t repeats)
{
    bz_job *job = bz_job_new(client, kind, request, series);
    if (repeats >= MERGED_MIN) {
        job->requests = repeats;
        job->exclusive = true;
    }
    return job;
}

void bz_job_finish(void *context, bizid_batch *batch, const bizid_error *error)
{
    bz_job *job = context;
    bz_mailbox *mailbox = &job->client->hub->mailbox;
    job->batch = batch;
    if (batch == NULL && error != NULL) {
        job->error = g_memdup2(error, sizeof *error);
    }
    /* The wake-up is sent under the lock, or the loop could end between the two steps. */
    pthread_mutex_lock(&mailbox->lock);
    if (mailbox->first == NULL) {
        uv_async_send(&mailbox->wake);
    }
    *mailbox->end = job;
    mailbox->end = &job->next_finished;
    pthread_mutex_unlock(&mailbox->lock);
}

GString *bz_jobs_reply(bz_client *client)
{
    bz_job *last = job_at(client->jobs.tail);
    if (last == NULL) {
        return client->output;
    }
    if (last->following == NULL) {
        last->following = g_string_new(NULL);
    }
    return last->following;
}

bool bz_jobs_hold_back(const bz_client *client)
{
    const bz_job *last = job_at(client->jobs.tail);
    return last != NULL && (last->exclusive || client->jobs.length >= JOBS_MAX ||
                            (last->following != NULL && last->following->len > FOLLOWING_MAX));
}

static void free_job(bz_job *job)
{
    g_queue_unlink(&job->client->jobs, &job->link);
    g_clear_pointer(&job->batch, bizid_batch_free);
    bz_discard(job->text);
    bz_discard(job->following);
    g_free(job->error);
    g_free(job);
}

/* Merged requests fail as one near a counter's end, where the first few would succeed alone. */
static void replay_one_by_one(const bz_job *job)
{
    bz_client *client = job->client;
    GString *replay = g_string_new(NULL);
    for (size_t i = 0; i < job->requests; i++) {
        bz_append(replay, job->request, job->size);
    }
    if (client->replay != NULL) {
        bz_append(replay, client->replay->str, client->replay->len);
        bz_discard(client->replay);
    }
    client->replay = replay;
    client->unmerged = job->requests;
}

static void write_failure(const bz_job *job, GString *out)
{
    if (job->requests > 1 && job->error->status == BIZID_EXHAUSTED) {
        replay_one_by_one(job);
        return;
    }
    for (size_t i = 0; i < job->requests; i++) {
        (job->kind == BZ_JOB_INCREMENTS ? bz_resp_redis_failure : bz_resp_failure)(out, job->error);
    }
    if (job->kind != BZ_JOB_TEXT) {
        bz_meter_finish(job->client->hub->meter, job->started, job->error->status, job->requests);
    }
}

static void write_increments(const bz_job *job, GString *out)
{
    bizid_number last = {0};
    (void)bizid_batch_next(job->batch, &last);
    for (size_t later = job->requests; later-- > 0;) {
        bz_resp_integer(out, last.serial - (int64_t)(later * job->amount));
    }
}

/* Returns whether the whole reply has been written. */
static bool write_numbers(bz_job *job, GString *out, size_t limit)
{
    if (!job->begun) {
        job->begun = true;
        bz_meter *meter = job->client->hub->meter;
        bz_meter_finish(meter, job->started, BIZID_OK, job->requests);
        bz_meter_issued(meter, job->series,
                        job->kind == BZ_JOB_ARRAY ? job->amount : job->requests);
        if (job->kind == BZ_JOB_INCREMENTS) {
            write_increments(job, out);
            return true;
        }
        if (job->kind == BZ_JOB_ARRAY) {
            bz_resp_array(out, job->amount);
        }
    }
    char numbers[BZ_RESP_RUN_SIZE];
    while (out->len < limit) {
        size_t size = bizid_batch_read(job->batch, '\0', numbers, sizeof numbers);
        if (size == 0) {
            return true;
        }
        bz_resp_each_text(out, numbers, size);
    }
    return false;
}

void bz_jobs_deliver(bz_client *client, size_t limit)
{
    GString *out = client->output;
    for (GList *link = client->jobs.head; link != NULL && job_at(link)->finished;) {
        bz_job *job = job_at(link);
        if (job->error != NULL) {
            write_failure(job, out);
        } else if (job->kind == BZ_JOB_TEXT) {
            bz_append(out, job->text->str, job->text->len);
        } else if (!write_numbers(job, out, limit)) {
            return;
        }
        if (job->following != NULL) {
            bz_append(out, job->following->str, job->following->len);
        }
        link = link->next;
        free_job(job);
    }
}

bool bz_jobs_abandon(bz_client *client)
{
    for (GList *link = client->jobs.head; link != NULL && job_at(link)->finished;) {
        bz_job *job = job_at(link);
        link = link->next;
        free_job(job);
    }
    return client->jobs.length == 0;
}
