#include "timeline/profiles/profile_tracks.h"

#include "analysis/tools/path_class.h"
#include "analysis/tools/program.h"

uint64_t profile_tracks_add(const struct profile_tracks *profile_tracks, enum track_kind kind,
                            const char *name)
{
    g_autofree char *full = g_strconcat(profile_tracks->prefix, name, NULL);
    return tracks_add(
        profile_tracks->tracks,
        (struct timeline_track){.parent = profile_tracks->group, .kind = kind, .name = full});
}

struct track_row *profile_tracks_add_row(const struct profile_tracks *profile_tracks,
                                         const char *name)
{
    g_autofree char *full = g_strconcat(profile_tracks->prefix, name, NULL);
    return track_row_new(profile_tracks->tracks, profile_tracks->group, full);
}

int64_t profile_tracks_position(const struct profile_tracks *profile_tracks, double part,
                                double whole)
{
    double share = whole > 0 ? MIN(part / whole, 1) : 0;
    return MIN((int64_t)(share * (double)profile_tracks->axis_ns), profile_tracks->axis_ns);
}

struct placement profile_tracks_put_heading(const struct profile_tracks *profile_tracks,
                                            struct track_row *track_row, const char *name)
{
    const struct profile *profile = profile_tracks->profile;
    g_autoptr(GString) notes = g_string_new(NULL);
    for (guint i = 0; i < profile->notes->len; i++)
        g_string_append_printf(notes, "%s%s", i ? "\n" : "",
                               profile_text(profile, g_array_index(profile->notes, uint32_t, i)));

    struct timeline_arg args[4] = {
        {"source", ARG_TEXT, .text = profile_text(profile, profile->source)},
        {"variant", ARG_TEXT, .text = profile_text(profile, profile->variant)},
    };
    size_t count = 2;
    g_autofree char *title = NULL;
    if (profile_tracks->writer) {
        const char *program =
            profile_tracks->writer->argv[0] ? path_base(profile_tracks->writer->argv[0]) : "";
        name = title = g_strdup_printf("%s. Written by %s (pid %d)", name, program,
                                       profile_tracks->writer->pid);
        args[count++] =
            (struct timeline_arg){"written_by", ARG_INT, .integer = profile_tracks->writer->id};
    }
    if (notes->len)
        args[count++] = (struct timeline_arg){"notes", ARG_TEXT, .text = notes->str};
    struct timeline_slice slice = {
        .category = "buildprof.profile", .name = name, .args = args, .arg_count = count};
    return track_row_put(track_row, NULL, &slice, profile_tracks->axis_ns, NULL);
}

char *profile_tracks_thread_name(const struct profile_tracks *profile_tracks, uint32_t index)
{
    const struct profile *profile = profile_tracks->profile;
    const struct profile_thread *thread = profile_thread_at(profile, index);
    /* Numbered, since the viewer merges tracks that have the same name. */
    int digits = g_snprintf(NULL, 0, "%u", profile->threads->len);
    const char *name = profile_text(profile, thread->name ? thread->name : thread->process_name);
    return g_strdup_printf("Thread %0*u %s", digits, index + 1, name);
}
