#include "model/profile/frame_names.h"

#include "model/profile/demangle.h"

struct frame_names {
    const struct profile *profile;
    GStringChunk *storage;
    const char **frames; /* parallel to profile->frames */
};

struct frame_names *frame_names_new(const struct profile *profile)
{
    struct frame_names *names = g_new(struct frame_names, 1);
    *names = (struct frame_names){profile, g_string_chunk_new(1 << 16),
                                  g_new(const char *, profile->frames->len + 1)};
    g_autofree const char **tidied = g_new0(const char *, string_table_end(profile->strings));
    for (guint i = 0; i < profile->frames->len; i++) {
        uint32_t string = g_array_index(profile->frames, uint32_t, i);
        if (!tidied[string]) {
            g_autofree char *name = demangle_and_tidy(profile_text(profile, string));
            tidied[string] = g_string_chunk_insert_const(names->storage, name);
        }
        names->frames[i] = tidied[string];
    }
    return names;
}

void frame_names_free(struct frame_names *names)
{
    g_string_chunk_free(names->storage);
    g_free(names->frames);
    g_free(names);
}

const char *const *frame_names_of(const struct frame_names *names, uint32_t stack, uint32_t *depth)
{
    struct profile_range range = g_array_index(names->profile->stacks, struct profile_range, stack);
    *depth = range.count;
    return names->frames + range.first;
}
