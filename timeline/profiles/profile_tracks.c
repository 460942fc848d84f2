#include "timeline/profiles/profile_tracks.h"

#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/error.h"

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

struct placement profile_tracks_start_row(const struct profile_tracks *profile_tracks,
                                          const char *row_name, const char *format, ...)
{
    FORMAT_ARGUMENTS(heading, format);
    g_autoptr(GString) name = g_string_new(heading);
    const struct profile *profile = profile_tracks->profile;
    g_autoptr(GString) notes = g_string_new(NULL);
    FOR_ROWS (const uint32_t, note, profile->notes)
        g_string_append_printf(notes, "%s%s", notes->len ? "\n" : "", profile_text(profile, *note));

    struct timeline_arg about[4] = {
        {"source", ARG_TEXT, .text = profile_text(profile, profile->source)},
        {"variant", ARG_TEXT, .text = profile_text(profile, profile->variant)},
    };
    size_t count = 2;
    const struct process *writer = profile_tracks->writer;
    if (writer) {
        g_string_append_printf(name, ". Written by %s (pid %d)",
                               process_argv(writer)[0] ? path_base(process_argv(writer)[0]) : "",
                               writer->pid);
        about[count++] = (struct timeline_arg){"written_by", ARG_INT, .integer = writer->id};
    }
    if (notes->len)
        about[count++] = (struct timeline_arg){"notes", ARG_TEXT, .text = notes->str};
    struct timeline_slice slice = {0, 0, "buildprof.profile", name->str, about, count};
    struct track_row *row = profile_tracks_add_row(profile_tracks, row_name);
    return track_row_put(row, NULL, &slice, profile_tracks->axis_ns, NULL);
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
