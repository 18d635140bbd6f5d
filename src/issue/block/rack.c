#include "issue/block/rack.h"

#include "base/thread.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_BOARD = 32 << 10, HUGE_PAGE = 2 << 20 };

typedef struct vacancy {
    struct vacancy *next;
} vacancy;

struct bz_rack {
    pthread_mutex_t lock;
    size_t margin;        /* at the start of a board */
    GPtrArray *vacancies; /* a list for each length in lines */
    GPtrArray *boards;
    size_t board_size;
    size_t used; /* of the last board */
};

bz_rack *bz_rack_new(size_t hot_offset)
{
    bz_rack *rack = g_new(bz_rack, 1);
    *rack = (bz_rack){.margin = (BZ_CACHE_LINE - hot_offset % BZ_CACHE_LINE) % BZ_CACHE_LINE,
                      .vacancies = g_ptr_array_new(),
                      .boards = g_ptr_array_new_with_free_func(g_aligned_free)};
    pthread_mutex_init(&rack->lock, NULL);
    return rack;
}

void bz_rack_free(bz_rack *rack)
{
    g_ptr_array_unref(rack->vacancies);
    g_ptr_array_unref(rack->boards);
    pthread_mutex_destroy(&rack->lock);
    g_free(rack);
}

/* Boards grow, so that only a process with many counters pays for a huge page. */
static void add_board(bz_rack *rack)
{
    size_t size = rack->board_size = CLAMP(8 * rack->board_size, FIRST_BOARD, HUGE_PAGE);
    void *board = g_aligned_alloc(1, size, size == HUGE_PAGE ? HUGE_PAGE : BZ_CACHE_LINE);
    if (size == HUGE_PAGE) {
        madvise(board, size, MADV_HUGEPAGE);
    }
    g_ptr_array_add(rack->boards, board);
    rack->used = rack->margin;
}

static guint lines_in(size_t size)
{
    return (guint)((size + BZ_CACHE_LINE - 1) / BZ_CACHE_LINE);
}

void *bz_rack_take(bz_rack *rack, size_t size)
{
    guint lines = lines_in(size);
    pthread_mutex_lock(&rack->lock);
    g_ptr_array_set_size(rack->vacancies, (gint)MAX(rack->vacancies->len, lines + 1));
    vacancy *place = rack->vacancies->pdata[lines];
    if (place) {
        rack->vacancies->pdata[lines] = place->next;
    } else {
        while (rack->used + (size_t)lines * BZ_CACHE_LINE > rack->board_size) {
            add_board(rack);
        }
        place = (vacancy *)((char *)rack->boards->pdata[rack->boards->len - 1] + rack->used);
        rack->used += (size_t)lines * BZ_CACHE_LINE;
    }
    pthread_mutex_unlock(&rack->lock);
    return memset(place, 0, size);
}

void bz_rack_give_back(bz_rack *rack, void *place, size_t size)
{
    pthread_mutex_lock(&rack->lock);
    gpointer *list = &rack->vacancies->pdata[lines_in(size)];
    ((vacancy *)place)->next = *list;
    *list = place;
    pthread_mutex_unlock(&rack->lock);
}
