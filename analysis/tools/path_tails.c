#include "analysis/tools/path_tails.h"

#include "base/hash.h"

#include <stdbool.h>
#include <string.h>

struct path_tails {
    GHashTable *owners; /* a path or a tail -> the path that has it, or NULL if several do */
};

struct path_tails *path_tails_new(void)
{
    struct path_tails *tails = g_new(struct path_tails, 1);
    tails->owners = g_hash_table_new(hash_text, g_str_equal);
    return tails;
}

void path_tails_free(struct path_tails *tails)
{
    g_hash_table_unref(tails->owners);
    g_free(tails);
}

static const char *next_tail(const char *tail)
{
    const char *slash = strchr(tail, '/');
    return slash ? slash + 1 : NULL;
}

void path_tails_add(struct path_tails *tails, const char *path)
{
    for (const char *tail = path; tail; tail = next_tail(tail)) {
        void *owner;
        bool is_known = g_hash_table_lookup_extended(tails->owners, tail, NULL, &owner);
        if (is_known && (!owner || owner == path))
            return; /* and so it is for all shorter ones */
        g_hash_table_insert(tails->owners, (char *)tail, is_known ? NULL : (char *)path);
    }
}

const char *path_tails_find(const struct path_tails *tails, const char *spelling)
{
    void *owner;
    for (const char *tail = spelling; tail; tail = next_tail(tail))
        if (g_hash_table_lookup_extended(tails->owners, tail, NULL, &owner))
            return owner;
    return NULL;
}

const char *path_tails_shortest(const struct path_tails *tails, const char *path)
{
    const char *shortest = path;
    for (const char *tail = path; tail && g_hash_table_lookup(tails->owners, tail) == path;
         tail = next_tail(tail))
        shortest = tail;
    return shortest;
}
