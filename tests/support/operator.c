#include "support/operator.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static char *report;

host *other_host(site_kind kind)
{
    site *place = site_new(kind);
    place->now_ms = NOON_MS;
    return host_open(place);
}

void other_host_free(host *self)
{
    host_tear_down(&(void *){self});
}

bizid_series *series_named(host *self, const char *name)
{
    bizid_series *series = NULL;
    HOST_MUST(self, bizid_series_get(self->store, name, &series, &self->error));
    return series;
}

const char *next_of(host *self, const char *name, const bizid_request *request)
{
    bizid_series *series = NULL;
    bizid_status status = bizid_series_get(self->store, name, &series, &self->error);
    if (status == BIZID_OK) {
        status = bizid_next(series, request, &self->number, &self->error);
    }
    return status == BIZID_OK ? self->number.text : bizid_status_name(status);
}

void draw_from(host *self, const char *series, const bizid_request *request, uint64_t count)
{
    bizid_batch *batch = NULL;
    HOST_MUST(self,
              bizid_next_batch(series_named(self, series), request, count, &batch, &self->error));
    bizid_batch_free(batch);
}

char **new_report(void)
{
    g_clear_pointer(&report, bizid_free);
    return &report;
}

const char *last_report(void)
{
    return report;
}

const char *reported(const char *path)
{
    static char text[1024];
    json_auto_t *whole = json_loads(report, 0, NULL);
    const json_t *part = whole;
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    for (char **step = steps; *step; step++) {
        part = json_is_array(part) ? json_array_get(part, strtoul(*step, NULL, 10))
                                   : json_object_get(part, *step);
    }
    if (!part || json_is_string(part)) {
        g_strlcpy(text, part ? json_string_value(part) : "absent", sizeof text);
    } else {
        size_t length = json_dumpb(part, text, sizeof text - 1, JSON_COMPACT | JSON_ENCODE_ANY);
        text[MIN(length, sizeof text - 1)] = '\0';
    }
    return text;
}

const char *read_line_of(void *rest, size_t *length)
{
    const char *line = *(const char **)rest;
    *length = strcspn(line, "\n");
    *(const char **)rest = line + *length + (line[*length] == '\n');
    return *line ? line : NULL;
}
