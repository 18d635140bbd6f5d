#include "store/embedded/hot.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SLOTS = 32768, WAYS = 8, NAME_SIZE = 94 };

/* Added to the table's mark, so that a bizid that lays slots out otherwise takes them for lost. */
#define LAYOUT (UINT64_C(1) << 62)

typedef struct slot {
    uint64_t mark;
    uint64_t next;
    uint64_t ceiling; /* 0 while it is closed */
    int32_t day; /* of the last use; a new day, or another `keep_days`, is for the row to note */
    uint32_t keep_days;
    uint16_t shard;
    char name[NAME_SIZE];
} slot;

typedef struct bz_hot_table {
    uint64_t mark;
    _Alignas(sizeof(slot)) slot slots[SLOTS];
} bz_hot_table;

typedef struct offer {
    slot value;
    slot *place;
} offer;

/* Like SQLite's own side files, it takes the store's owner and mode. */
static int open_beside(const char *path)
{
    struct stat store;
    g_autofree char *target = realpath(path, NULL);
    g_autofree char *name = g_strconcat(target, "-hot", NULL);
    int file = target && stat(target, &store) == 0
                   ? open(name, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)
                   : -1;
    if (file >= 0 && fchmod(file, store.st_mode & 0666) == 0) {
        G_GNUC_UNUSED int only_for_root = fchown(file, store.st_uid, store.st_gid);
    }
    return file;
}

bizid_status bz_hot_open(bz_hot *hot, const char *path, bizid_error *error)
{
    if (hot->table) {
        return BIZID_OK;
    }
    int file = open_beside(path);
    /* Writing to a hole in a mapped file on a full disk would kill the process. */
    int cause = file < 0 ? errno : posix_fallocate(file, 0, sizeof *hot->table);
    if (cause == 0) {
        void *pages = mmap(NULL, sizeof *hot->table, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        cause = pages == MAP_FAILED ? errno : 0;
        hot->table = pages == MAP_FAILED ? NULL : pages;
    }
    if (file >= 0) {
        close(file);
    }
    if (!hot->table) {
        return bz_fail(error, BIZID_FAILED,
                       "cannot use %s-hot: %s; check its permissions and the disk", path,
                       g_strerror(cause));
    }
    hot->offers = g_array_new(FALSE, FALSE, sizeof(offer));
    return BIZID_OK;
}

void bz_hot_close(bz_hot *hot)
{
    if (hot->table) {
        munmap(hot->table, sizeof *hot->table);
        g_array_unref(hot->offers);
    }
    *hot = (bz_hot){0};
}

bool bz_hot_begin(bz_hot *hot, uint64_t mark)
{
    hot->mark = hot->table && hot->table->mark == mark + LAYOUT ? mark : 0;
    if (hot->table) {
        g_array_set_size(hot->offers, 0);
    }
    return hot->mark != 0;
}

uint64_t bz_hot_new_mark(bz_hot *hot)
{
    hot->mark = 0;
    uint64_t mark = MAX((uint64_t)g_get_real_time(), hot->table->mark % LAYOUT + 1);
    hot->table->mark = mark + LAYOUT;
    return mark;
}

/* A counter's slot is one of a few that follow from its name. */
static slot *way_of(const bz_hot *hot, guint hash, size_t way)
{
    return &hot->table->slots[((hash * 0x9E3779B1U >> 16) + way) % SLOTS];
}

static bool is_for(const slot *found, unsigned shard, const char *name)
{
    return found->shard == shard && strncmp(found->name, name, NAME_SIZE) == 0;
}

static slot *find(const bz_hot *hot, unsigned shard, const char *name)
{
    guint hash = g_str_hash(name);
    for (size_t way = 0; hot->mark && hot->table->mark == hot->mark + LAYOUT && way < WAYS; way++) {
        slot *found = way_of(hot, hash, way);
        if (found->mark == hot->mark && is_for(found, shard, name)) {
            return found;
        }
    }
    return NULL;
}

/* A free slot, or else the one idle for longest. Nothing that this reads changes before the commit,
 * so a counter that is offered twice gets one slot. */
static slot *make_way(const bz_hot *hot, const char *name)
{
    guint hash = g_str_hash(name);
    slot *chosen = way_of(hot, hash, 0);
    for (size_t way = 1; chosen->mark == hot->mark && way < WAYS; way++) {
        slot *other = way_of(hot, hash, way);
        chosen = other->mark != hot->mark || other->day < chosen->day ? other : chosen;
    }
    return chosen;
}

bool bz_hot_take(bz_hot *hot, bz_reservation *reservation, int64_t now_ms)
{
    const bz_counter *asked = &reservation->counter;
    bool plain = reservation->purpose == BZ_FOR_NUMBERS && !reservation->key;
    slot *found = plain ? find(hot, asked->shard, asked->name) : NULL;
    if (!found || found->next < asked->start ||
        found->next + reservation->count > MIN(found->ceiling, asked->end) ||
        now_ms / BZ_DAY_MS > found->day || asked->keep_days != found->keep_days) {
        return false;
    }
    reservation->status = BIZID_OK;
    reservation->first = found->next;
    reservation->granted = reservation->count;
    found->next += reservation->count;
    return true;
}

void bz_hot_recall(bz_hot *hot, bz_record *counter)
{
    slot *found = find(hot, counter->shard, counter->name);
    if (found) {
        found->ceiling = 0;
        /* Beyond the ceiling, it is what a pruned counter of that name left. */
        counter->next =
            found->next <= counter->ceiling ? MAX(counter->next, found->next) : counter->next;
    }
    for (guint i = 0; hot->mark && i < hot->offers->len; i++) {
        slot *offered = &g_array_index(hot->offers, offer, i).value;
        offered->ceiling = is_for(offered, counter->shard, counter->name) ? 0 : offered->ceiling;
    }
}

static void write_back(const bz_hot *hot, bz_sql *sql, slot *held)
{
    if (held->mark == hot->mark) {
        held->ceiling = 0;
        held->name[NAME_SIZE - 1] = '\0';
        bz_sql_run(sql,
                   "UPDATE counters SET next = ?1 WHERE shard = ? AND name = ? AND ?1 BETWEEN next "
                   "+ 1 AND ceiling",
                   "uis", held->next, (int)held->shard, held->name);
    }
}

void bz_hot_offer(bz_hot *hot, bz_sql *sql, const bz_record *counter)
{
    offer made = {.value = {.next = counter->next,
                            .ceiling = counter->ceiling,
                            .day = (int32_t)(counter->used_at_ms / BZ_DAY_MS),
                            .keep_days = counter->keep_days,
                            .shard = (uint16_t)counter->shard},
                  .place = find(hot, counter->shard, counter->name)};
    if (!hot->mark || g_strlcpy(made.value.name, counter->name, NAME_SIZE) >= NAME_SIZE) {
        return;
    }
    if (!made.place) {
        made.place = make_way(hot, counter->name);
        write_back(hot, sql, made.place);
    }
    g_array_append_val(hot->offers, made);
}

void bz_hot_commit(bz_hot *hot)
{
    for (guint i = 0; hot->mark && i < hot->offers->len; i++) {
        const offer *made = &g_array_index(hot->offers, offer, i);
        made->place->mark = 0;
        atomic_signal_fence(memory_order_seq_cst);
        *made->place = made->value;
        atomic_signal_fence(memory_order_seq_cst);
        made->place->mark = hot->mark;
    }
}

void bz_hot_write_back(bz_hot *hot, bz_sql *sql)
{
    for (size_t i = 0; hot->mark && i < SLOTS; i++) {
        write_back(hot, sql, &hot->table->slots[i]);
    }
}
