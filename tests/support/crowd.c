#include "support/crowd.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { THREADS_MAX = 64, BATCH = 5, KEY_SIZE = 24 };

typedef enum way { SINGLY, BY_CURSOR, IN_BATCHES, BY_SUBMITTING, WAYS } way;

struct crowd_team {
    crowd *crowd;
    bizid_series *series;
    uint64_t each;
    _Atomic unsigned begun;
    unsigned size;
    pthread_t threads[THREADS_MAX];
};

typedef struct member {
    crowd *crowd;
    bizid_series *series;
    bizid_cursor *cursor;
    int64_t last;
    sem_t answered;
} member;

crowd *crowd_new(void)
{
    crowd *self =
        mmap(NULL, sizeof *self, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(self, MAP_FAILED);
    return self;
}

void crowd_free(crowd *self)
{
    munmap(self, sizeof *self);
}

static void complain(crowd *self, const char *what, const char *detail)
{
    if (self->faults++ < 10) {
        fprintf(stderr, "%s: %s\n", what, detail);
    }
}

void crowd_record(crowd *self, bizid_status status, const bizid_number *number,
                  const bizid_error *error)
{
    if (status != BIZID_OK) {
        complain(self, "failed", error->message);
        return;
    }
    char expected[32];
    snprintf(expected, sizeof expected, "CA-%09" PRId64, number->serial);
    uint64_t word = (uint64_t)number->serial / 64;
    uint64_t bit = UINT64_C(1) << number->serial % 64;
    if (strcmp(number->text, expected) != 0 || word >= G_N_ELEMENTS(self->seen)) {
        complain(self, "wrong", number->text);
    } else if (atomic_fetch_or(&self->seen[word], bit) & bit) {
        complain(self, "repeated", number->text);
    }
    self->drawn++;
    int64_t highest = self->highest;
    while (highest < number->serial &&
           !atomic_compare_exchange_weak(&self->highest, &highest, number->serial)) {
    }
}

static void note(member *self, bizid_status status, const bizid_number *number,
                 const bizid_error *error)
{
    crowd_record(self->crowd, status, number, error);
    if (status == BIZID_OK) {
        if (number->serial <= self->last && !self->crowd->may_fall) {
            complain(self->crowd, "fell", number->text);
        }
        self->last = number->serial;
    }
}

static void note_batch(member *self, bizid_batch *batch, const bizid_error *error)
{
    if (!batch) {
        complain(self->crowd, "failed", error->message);
    }
    for (bizid_number number; batch && bizid_batch_next(batch, &number);) {
        note(self, BIZID_OK, &number, NULL);
    }
    bizid_batch_free(batch);
}

static void on_answer(void *context, bizid_batch *batch, const bizid_error *error)
{
    note_batch(context, batch, error);
    sem_post(&((member *)context)->answered);
}

/* Returns how many it asked for. */
static uint64_t draw(member *self, way how, uint64_t most)
{
    char key[KEY_SIZE];
    bizid_request request = *CROWD_REQUEST;
    if (self->crowd->keyed) {
        snprintf(key, sizeof key, "%" PRIu64, self->crowd->keys++);
        request.key = key;
    }
    bizid_error error;
    bizid_number own;
    const bizid_number *number = &own;
    if (how == IN_BATCHES) {
        uint64_t count = MIN(self->crowd->batch ? self->crowd->batch : BATCH, most);
        bizid_batch *batch = NULL;
        bizid_next_batch(self->series, &request, count, &batch, &error);
        note_batch(self, batch, &error);
        return count;
    }
    if (how == BY_SUBMITTING) {
        bizid_submit(self->series, &request, 1, on_answer, self);
        sem_wait(&self->answered);
        return 1;
    }
    bizid_status status = self->cursor ? bizid_cursor_next(self->cursor, &number, &error)
                                       : bizid_next(self->series, &request, &own, &error);
    note(self, status, number, &error);
    return 1;
}

static void *work(void *argument)
{
    crowd_team *team = argument;
    way how = team->crowd->batch ? IN_BATCHES : team->begun++ % WAYS;
    member self = {.crowd = team->crowd, .series = team->series};
    bizid_error error;
    sem_init(&self.answered, 0, 0);
    if (how == BY_CURSOR && !self.crowd->keyed &&
        bizid_cursor_open(self.series, CROWD_REQUEST, &self.cursor, &error) != BIZID_OK) {
        complain(self.crowd, "no cursor", error.message);
    }
    for (uint64_t left = team->each; left > 0 && !self.crowd->stop && !self.crowd->faults;) {
        left -= draw(&self, how, left);
    }
    bizid_cursor_free(self.cursor);
    return NULL;
}

crowd_team *crowd_start(crowd *self, bizid_series *series, unsigned threads, uint64_t each)
{
    crowd_team *team = g_new0(crowd_team, 1);
    team->crowd = self;
    team->series = series;
    team->each = each;
    for (; team->size < threads; team->size++) {
        assert_int_equal(pthread_create(&team->threads[team->size], NULL, work, team), 0);
    }
    return team;
}

void crowd_join(crowd_team *team)
{
    for (unsigned i = 0; i < team->size; i++) {
        pthread_join(team->threads[i], NULL);
    }
    g_free(team);
}

void crowd_reap(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
