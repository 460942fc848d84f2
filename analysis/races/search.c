#include "analysis/races/search.h"

void race_search_add(struct race_search *search, struct race race)
{
    /* The ends of a driver's own work are too inexact to show a race. */
    if (search->jobs->jobs[race.job].own || search->jobs->jobs[race.other].own)
        return;
    void *key = GUINT_TO_POINTER(race.path);
    guint place = race.path ? GPOINTER_TO_UINT(g_hash_table_lookup(search->known, key)) : 0;
    if (!place) {
        race.jobs = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        place = g_array_append_val(search->races, race)->len;
        g_hash_table_insert(search->known, key, GUINT_TO_POINTER(place));
    }
    struct race *known = &g_array_index(search->races, struct race, place - 1);
    bool is_alike = race.other == known->other || race.kind == RACE_SAME_FILE;
    gint64 pair = (gint64)place << 32 | race.job;
    if (race.job && race.job != known->other && is_alike &&
        g_hash_table_add(search->listed, g_memdup2(&pair, sizeof pair)))
        g_array_append_val(known->jobs, race.job);
    /* That two jobs make one file is the cause of all else, and a race that was lost says most. */
    bool was_won = known->kind == RACE_WON || known->kind == RACE_FOLDER_WON;
    if (race.kind != known->kind && (race.kind == RACE_SAME_FILE || (was_won && is_alike))) {
        race.jobs = known->jobs;
        *known = race;
    }
}
