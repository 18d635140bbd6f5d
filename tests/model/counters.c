/* Rules 1, 3, 4, 7 and 8, for counters. */
#include "model.h"

static int day_of(int index)
{
    return index % DAYS;
}

static void jump(const shard *shard, counter *record)
{
    int granted = record->written + HEADROOM;
    bool one_generation = record->generation + 1 == shard->generation;
    if (obeys(JUMP)) {
        record->next =
            max(record->next, one_generation || !obeys(GRANT_COUNTS) ? record->written : granted);
    }
    record->confirmed = obeys(GRANT_WAITS) ? record->next : granted;
    record->written = granted;
    record->written_at = shard->since;
    record->generation = shard->generation;
}

static counter load(const shard *shard, counter record)
{
    if (record.generation != shard->generation) {
        jump(shard, &record);
    }
    if (record.written_at <= shard->confirmed) {
        record.confirmed = record.written;
    }
    return record;
}

static void write_ceiling(const shard *shard, counter *record, int ceiling)
{
    if (ceiling > record->written) {
        record->written = ceiling;
        record->written_at = shard->count + 1;
    }
}

static counter unseen(const shard *shard, int day)
{
    counter record = {.exists = true, .next = shard->floor, .generation = shard->generation};
    if (shard->head_starts[day].exists) {
        counter model = load(shard, shard->head_starts[day]);
        record.next = max(record.next, obeys(HEAD_START_JUMPS) ? model.next : 0);
        record.confirmed = model.confirmed;
        record.written = model.written;
        record.written_at = model.written_at;
    }
    record.written = max(record.written, record.next);
    return record;
}

static void give_head_start(shard *shard, int day, int ceiling)
{
    counter *model = &shard->head_starts[day];
    *model = model->exists ? load(shard, *model)
                           : (counter){.exists = true, .generation = shard->generation};
    write_ceiling(shard, model, ceiling);
    shard->count++;
}

counter find_counter(const shard *shard, int index)
{
    if (shard->counters[index].exists) {
        return load(shard, shard->counters[index]);
    }
    return day_of(index) < shard->pruned_days ? (counter){0} : unseen(shard, day_of(index));
}

int reserve(shard *shard, int index)
{
    counter record = find_counter(shard, index);
    if (!record.exists || record.next >= SERIALS) {
        return -1;
    }
    if (!shard->counters[index].exists && record.next >= record.written) {
        give_head_start(shard, day_of(index), record.next + HEADROOM);
        record = find_counter(shard, index);
    }
    int after = record.next + 1;
    bool covered = after <= (obeys(CEILING) ? record.confirmed : record.written);
    if (covered) {
        record.next = after;
    }
    if (record.written - after < HEADROOM / 2) {
        write_ceiling(shard, &record, after + HEADROOM);
    }
    shard->counters[index] = record;
    shard->count++;
    return covered ? after - 1 : -1;
}

/* Indexes past the counters name head starts. */
void prune(shard *shard, int index)
{
    bool is_counter = index < COUNTERS;
    counter *record = is_counter ? &shard->counters[index] : &shard->head_starts[day_of(index)];
    if (!record->exists) {
        return;
    }
    if (obeys(PRUNING_MARK) && (is_counter || load(shard, *record).next > 0)) {
        shard->pruned_days = max(shard->pruned_days, day_of(index) + 1);
    }
    *record = (counter){0};
    shard->count++;
    total.prunings++;
}

/* The evidence lacks each counter's last number, which was still in flight. */
void raise_counters(shard *shard, const int highest[COUNTERS])
{
    int floor = RECOVERY_MARGIN;
    for (int index = 0; index < COUNTERS; index++) {
        counter record = find_counter(shard, index);
        bool in_evidence = highest[index] > 0;
        if (record.exists && (in_evidence || shard->counters[index].exists)) {
            int known = max(record.written, obeys(RECOVERY_RAISES) ? highest[index] - 1 : 0);
            record.next = max(record.next, known + RECOVERY_MARGIN);
            write_ceiling(shard, &record, record.next + HEADROOM);
            shard->counters[index] = record;
            floor = max(floor, record.next);
        }
    }
    if (obeys(RECOVERY_FLOOR)) {
        shard->floor = max(shard->floor, floor);
    }
    shard->count++;
}
