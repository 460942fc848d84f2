#include "timeline/profiles/profile_tracks.h"

#include "analysis/tools/path_class.h"
#include "analysis/tools/program.h"

uint64_t easel_add_track(const struct easel *easel, enum track_kind kind, const char *name)
{
    g_autofree char *full = g_strconcat(easel->prefix, name, NULL);
    return canvas_add_track(
        easel->canvas, (struct timeline_track){.parent = easel->group, .kind = kind, .name = full});
}

struct shelf *easel_add_shelf(const struct easel *easel, const char *name)
{
    g_autofree char *full = g_strconcat(easel->prefix, name, NULL);
    return shelf_new(easel->canvas, easel->group, full);
}

int64_t easel_position(const struct easel *easel, double part, double whole)
{
    double share = whole > 0 ? MIN(part / whole, 1) : 0;
    return MIN((int64_t)(share * (double)easel->axis_ns), easel->axis_ns);
}

struct placement easel_put_heading(const struct easel *easel, struct shelf *shelf, const char *name)
{
    const struct profile *profile = easel->profile;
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
    if (easel->writer) {
        const char *program = easel->writer->argv[0] ? path_base(easel->writer->argv[0]) : "";
        name = title =
            g_strdup_printf("%s. Written by %s (pid %d)", name, program, easel->writer->pid);
        args[count++] = (struct timeline_arg){"written_by", ARG_INT, .integer = easel->writer->id};
    }
    if (notes->len)
        args[count++] = (struct timeline_arg){"notes", ARG_TEXT, .text = notes->str};
    struct timeline_slice slice = {
        .category = "buildprof.profile", .name = name, .args = args, .arg_count = count};
    return shelf_put(shelf, NULL, &slice, easel->axis_ns, NULL);
}

char *easel_thread_name(const struct easel *easel, uint32_t index)
{
    const struct profile *profile = easel->profile;
    const struct profile_thread *thread = profile_thread_at(profile, index);
    /* Numbered, since the viewer merges tracks that have the same name. */
    int digits = g_snprintf(NULL, 0, "%u", profile->threads->len);
    const char *name = profile_text(profile, thread->name ? thread->name : thread->process_name);
    return g_strdup_printf("Thread %0*u %s", digits, index + 1, name);
}
