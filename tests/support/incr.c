#include "support/incr.h"

#include "client/runtime.h"

typedef struct incr_reply {
    host_reply reply;
    host *caller;
} incr_reply;

static void on_reply(void *context, bizid_batch *batch, const bizid_error *error)
{
    incr_reply *answer = context;
    if (error) {
        answer->caller->error = *error;
    }
    host_on_reply(&answer->reply, batch, error);
}

int64_t incr_by(host *self, const char *key, int64_t amount)
{
    incr_reply answer = {.caller = self};
    bizid_counter_submit(self->store, key, amount, on_reply, &answer);
    HOST_AWAIT(answer.reply.done);
    return answer.reply.status == BIZID_OK ? answer.reply.first : -(int64_t)answer.reply.status;
}

bool incr_raise(host *self, const char *key, int64_t value, bool only_if_new)
{
    bool created = false;
    HOST_MUST(self,
              bizid_counter_raise(self->store, key, value, only_if_new, &created, &self->error));
    return created;
}

static bool add_line(void *lines, const char *key, int64_t value)
{
    g_ptr_array_add(lines, g_strdup_printf("%s=%" G_GINT64_FORMAT, key, value));
    return true;
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

const char *incr_list(host *self, const char *pattern)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(1, g_free, true);
    HOST_MUST(self, bizid_counter_list(self->store, pattern, add_line, lines, &self->error));
    g_ptr_array_sort(lines, compare_lines);
    g_autofree char *joined = g_strjoinv(" ", (char **)lines->pdata);
    g_strlcpy(self->text, joined, sizeof self->text);
    return self->text;
}

void append_to_catalog(host *self, char *entry)
{
    bz_store *backend = self->store->runtime->backend;
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    uint8_t secret[BZ_SECRET_SIZE];
    HOST_MUST(self, backend->ops->read_catalog(backend, 0, entries, secret, &self->error));
    HOST_MUST(self, backend->ops->append_catalog(backend, entries->len, (const char *const *)&entry,
                                                 1, &self->error));
    g_free(entry);
}
