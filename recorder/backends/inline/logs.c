#include "recorder/backends/inline/logs.h"

#include <sys/shm.h>

static bool create(struct log *log, const struct account *owner)
{
    int id = shmget(IPC_PRIVATE, LOG_LANES * sizeof(struct lane), 0600);
    if (id < 0)
        return false;
    void *lanes = shmat(id, NULL, 0);
    if (owner)
        shmctl(id, IPC_SET,
               &(struct shmid_ds){{.uid = owner->uid, .gid = owner->gid, .mode = 0600}});
    shmctl(id, IPC_RMID, NULL); /* Linux lets others attach it all the same */
    *log = (struct log){id, lanes};
    return (intptr_t)lanes != -1;
}

struct log *logs_choose(struct logs *logs)
{
    struct log *best = NULL;
    for (struct log *log = logs->each; log < logs->each + logs->count; log++) {
        if (!log->retired && (!best || log->users < best->users))
            best = log;
    }
    if ((!best || best->users) && logs->count < MAX_LOGS &&
        create(&logs->each[logs->count], logs->run_as))
        best = &logs->each[logs->count++];
    return best;
}

bool log_take(struct log *log, bool reopen, GByteArray *bytes)
{
    bool sound = true;
    for (size_t i = 0; i < LOG_LANES && !log->retired; i++) {
        struct lane *lane = &log->lanes[i];
        uint64_t state = lane->state;
        uint32_t head = LANE_HEAD(state);
        if (head > LANE_ROOM || head < log->taken[i]) {
            sound = false;
            continue;
        }
        g_byte_array_append(bytes, (uint8_t *)lane->entries + log->taken[i], head - log->taken[i]);
        log->taken[i] = head;
        if (reopen && state && !LANE_HOLDER(state) &&
            atomic_compare_exchange_strong(&lane->state, &state, 0))
            log->taken[i] = 0;
    }
    return sound;
}

void log_close(struct log *log, bool only_held)
{
    for (struct lane *lane = log->lanes; lane < log->lanes + LOG_LANES; lane++) {
        if (!only_held || LANE_HOLDER(lane->state))
            lane->state |= LANE_CLOSED;
    }
}

void log_retire(struct log *log)
{
    log_close(log, false);
    log->retired = true;
}

bool log_has_room(const struct log *log)
{
    for (const struct lane *lane = log->lanes; lane < log->lanes + LOG_LANES; lane++) {
        if (lane->state <= LANE_FULL)
            return true;
    }
    return false;
}

struct lane *log_lane_of(const struct log *log, pid_t tid)
{
    for (struct lane *lane = log->lanes; lane < log->lanes + LOG_LANES; lane++) {
        if (LANE_HOLDER(lane->state) == tid)
            return lane;
    }
    return NULL;
}

void lane_release(struct lane *lane)
{
    lane->state &= UINT32_MAX;
}
