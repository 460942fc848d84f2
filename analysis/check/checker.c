#include "analysis/check/checker.h"

#include "base/hash.h"

static void *key_of(enum problem_kind kind, uint32_t path)
{
    return GSIZE_TO_POINTER((size_t)path * PROBLEM_KIND_COUNT + kind);
}

void checker_add(struct checker *checker, enum problem_kind kind, uint32_t path,
                 struct affected affected)
{
    GPtrArray *problems = checker->result->problems;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(checker->known, key_of(kind, path)));
    if (!number) {
        struct problem problem = {kind, path, g_array_new(FALSE, FALSE, sizeof affected)};
        g_ptr_array_add(problems, g_memdup2(&problem, sizeof problem));
        number = problems->len;
        g_hash_table_insert(checker->known, key_of(kind, path), GUINT_TO_POINTER(number));
    }
    if (!(*hash_pairs_at(checker->listed, number, affected.target))++)
        g_array_append_val(((struct problem *)problems->pdata[number - 1])->affected, affected);
}

bool checker_has(const struct checker *checker, enum problem_kind kind, uint32_t path,
                 uint32_t target)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(checker->known, key_of(kind, path)));
    return number && (!target || *hash_pairs_at(checker->listed, number, target));
}

bool checker_is_idle(const struct checker *checker, uint32_t id)
{
    const struct target *target = &checker->targets->all[id];
    const uint32_t flags = target->declared->flags;
    return flags & TARGET_WANTED && flags & TARGET_HAS_RECIPE && !(flags & TARGET_ALWAYS_RUNS) &&
           !target->first_run && !target->comes_first;
}
