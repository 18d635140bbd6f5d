#include "support/host.h"

#include "catalog/settings.h"

#include <jansson.h>
#include <string.h>

static site_kind host_kind;

int host_run(site_kind kind, const struct CMUnitTest *tests, size_t count)
{
    host_kind = kind;
    return _cmocka_run_group_tests(site_kind_name(kind), tests, count, NULL, NULL);
}

static int64_t read_clock(void *context)
{
    const site *place = ((host *)context)->place;
    return place->options.clock(place->options.context);
}

static void record(void *context, bizid_log_level level, const char *message)
{
    host *self = context;
    pthread_mutex_lock(&self->log_lock);
    g_string_append_printf(self->log, "%d %s\n", level, message);
    pthread_mutex_unlock(&self->log_lock);
}

void host_reopen(host *self)
{
    bizid_close(self->store);
    bizid_options options = self->place->options;
    options.clock = options.clock ? read_clock : NULL;
    options.log = record;
    options.context = self;
    HOST_MUST(self, bizid_open(self->place->address, &options, &self->store, &self->error));
}

host *host_open(site *place)
{
    host *self = g_new0(host, 1);
    self->place = place;
    self->log = g_string_new(NULL);
    pthread_mutex_init(&self->log_lock, NULL);
    host_reopen(self);
    return self;
}

void host_close(host *self)
{
    bizid_close(self->store);
    g_string_free(self->log, true);
    g_free(self);
}

int host_set_up(void **state)
{
    host *self = host_open(site_new(host_kind));
    *state = self;
    host_set_time(self, "2024-01-01T12:00:00Z");
    if (host_kind != SITE_FILE) {
        HOST_MUST(self, bizid_init(self->store, false, &self->error));
    }
    return 0;
}

int host_tear_down(void **state)
{
    site *place = ((host *)*state)->place;
    host_close(*state);
    site_free(place);
    return 0;
}

void host_set_time(host *self, const char *rfc3339)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(rfc3339, NULL);
    self->place->now_ms = g_date_time_to_unix(time) * 1000;
}

bizid_series *host_define(host *self, const char *name, const char *template_text,
                          const bizid_pair *options)
{
    g_autofree bizid_pair *all =
        bz_pairs_over(options, BIZID_PAIRS({"timezone", template_text ? "UTC" : NULL}));
    bizid_series *series = NULL;
    HOST_MUST(self,
              bizid_series_define(self->store, name, template_text, all, &series, &self->error));
    return series;
}

static const char *outcome(host *self, bizid_status status)
{
    return status == BIZID_OK ? self->number.text : bizid_status_name(status);
}

const char *host_next(host *self, bizid_series *series, const bizid_request *request)
{
    return outcome(self, bizid_next(series, request, &self->number, &self->error));
}

const char *host_peek(host *self, bizid_series *series, const bizid_request *request)
{
    return outcome(self, bizid_peek(series, request, &self->number, &self->error));
}

const char *host_batch(host *self, bizid_series *series, const bizid_request *request,
                       uint64_t count)
{
    bizid_batch *batch = NULL;
    bizid_status status = bizid_next_batch(series, request, count, &batch, &self->error);
    if (status != BIZID_OK) {
        return bizid_status_name(status);
    }
    size_t size = bizid_batch_read(batch, ' ', self->text, sizeof self->text);
    bizid_batch_free(batch);
    assert_true(size > 0);
    self->text[size - 1] = '\0';
    return self->text;
}

int64_t host_statistic(host *self, const char *name)
{
    g_autofree char *text = bizid_statistics(self->store);
    json_auto_t *all = json_loads(text, 0, NULL);
    json_t *value = json_object_get(all, name);
    assert_non_null(value);
    return json_is_true(value) ? 1 : json_integer_value(value);
}

unsigned host_logged(host *self, const char *words)
{
    unsigned count = 0;
    pthread_mutex_lock(&self->log_lock);
    for (const char *at = strstr(self->log->str, words); at; at = strstr(at + 1, words)) {
        count++;
    }
    pthread_mutex_unlock(&self->log_lock);
    return count;
}

void host_on_reply(void *reply, bizid_batch *batch, const bizid_error *error)
{
    host_reply *self = reply;
    self->status = batch ? BIZID_OK : error->status;
    for (bizid_number number; batch && bizid_batch_next(batch, &number); self->count++) {
        self->first = self->count ? self->first : number.serial;
    }
    bizid_batch_free(batch);
    self->done = true;
}
