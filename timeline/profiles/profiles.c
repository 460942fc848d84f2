#include "timeline/profiles/profiles.h"

#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "timeline/profiles/profile_tracks.h"

enum {
    UNTIMED_AXIS_NS = 1000000000, /* when nothing in the trace has a time */
    /* Lists of functions share this many slices, within these bounds for each. */
    TOTAL_DETAIL = 50000,
    MIN_DETAIL = 20,
    MAX_DETAIL = 1000,
};

static void (*const draw_shape[SHAPE_COUNT])(const struct profile_tracks *profile_tracks) = {
    [SHAPE_COUNTERS] = draw_functions, [SHAPE_SAMPLES] = draw_samples, [SHAPE_SPANS] = draw_spans,
    [SHAPE_PHASES] = draw_spans,       [SHAPE_COMMANDS] = draw_spans,  [SHAPE_HEAP] = draw_heap,
};

struct profile_drawing {
    struct tracks *tracks;
    const struct recording *recording;
    GHashTable *phases; /* process id -> GPtrArray of its time traces */
    GPtrArray *rest;
};

/* Whether the profile is a time trace that lies within the process that wrote it. */
static bool is_phases(const struct recording *recording, const struct profile *profile)
{
    const struct process *process = &recording->processes[profile->process];
    int64_t first_ns, last_ns;
    return profile_shape(profile) == SHAPE_PHASES && profile->process &&
           profile_extent(profile, &first_ns, &last_ns) &&
           first_ns + profile->offset_ns >= process->start_ns &&
           last_ns + profile->offset_ns <= process->end_ns;
}

struct profile_drawing *profile_drawing_new(struct tracks *tracks,
                                            const struct recording *recording)
{
    struct profile_drawing *drawing = g_new(struct profile_drawing, 1);
    *drawing = (struct profile_drawing){
        .tracks = tracks,
        .recording = recording,
        .phases = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .rest = g_ptr_array_new(),
    };
    const struct profile *drawn_as_jobs = recording_job_log(recording);
    FOR_ITEMS (struct profile, profile, recording->profiles) {
        gpointer process = GUINT_TO_POINTER(profile->process);
        if (is_phases(recording, profile)) {
            if (!g_hash_table_contains(drawing->phases, process))
                g_hash_table_insert(drawing->phases, process, g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(drawing->phases, process), profile);
        } else if (profile != drawn_as_jobs) {
            g_ptr_array_add(drawing->rest, profile);
        }
    }
    return drawing;
}

void profile_drawing_free(struct profile_drawing *drawing)
{
    g_hash_table_unref(drawing->phases);
    g_ptr_array_unref(drawing->rest);
    g_free(drawing);
}

bool profile_drawing_has_phases(const struct profile_drawing *drawing)
{
    return g_hash_table_size(drawing->phases) > 0;
}

void profile_drawing_add_phases(struct profile_drawing *drawing, uint32_t process)
{
    const GPtrArray *traces = g_hash_table_lookup(drawing->phases, GUINT_TO_POINTER(process));
    bool childless = !drawing->recording->processes[process].first_child;
    for (guint i = 0; traces && i < traces->len; i++) {
        struct profile_tracks profile_tracks = {.tracks = drawing->tracks,
                                                .profile = traces->pdata[i]};
        draw_spans_below(&profile_tracks, &drawing->tracks->processes[process],
                         i == 0 && childless);
    }
}

/* Returns how far the axis goes for what has a time: the build if there is one. */
static int64_t find_axis(const struct profile_drawing *drawing)
{
    if (drawing->tracks->root)
        return drawing->recording->wall_ns;
    int64_t axis_ns = 0, first_ns, last_ns;
    FOR_ITEMS (const struct profile, profile, drawing->rest)
        if (profile_extent(profile, &first_ns, &last_ns))
            axis_ns = MAX(axis_ns, last_ns + profile->offset_ns);
    return axis_ns ? axis_ns : UNTIMED_AXIS_NS;
}

static uint64_t add_root(const struct profile_drawing *drawing)
{
    const struct profile *first = drawing->rest->pdata[0];
    int64_t first_ns, last_ns;
    g_autofree char *name =
        drawing->rest->len > 1
            ? g_strdup_printf("%u imported profiles", drawing->rest->len)
            : g_strconcat(path_base(profile_text(first, first->source)),
                          profile_extent(first, &first_ns, &last_ns) ? "" : " (not time)", NULL);
    return tracks_add(drawing->tracks,
                      (struct timeline_track){.kind = TRACK_PROCESS, .name = name, .pid = 1});
}

static char *track_prefix(const struct profile_drawing *drawing, guint index)
{
    const struct profile *profile = drawing->rest->pdata[index];
    int digits = g_snprintf(NULL, 0, "%u", drawing->rest->len);
    return g_strdup_printf("Profile %0*u %s: ", digits, index + 1,
                           path_base(profile_text(profile, profile->source)));
}

void profile_drawing_add_rest(struct profile_drawing *drawing)
{
    const GPtrArray *profiles = drawing->rest;
    if (profiles->len == 0)
        return;
    bool alone = !drawing->tracks->root && profiles->len == 1;
    const struct profile *first = profiles->pdata[0];
    bool are_threads = alone && first->samples->len;
    uint64_t group =
        drawing->tracks->root || are_threads ? drawing->tracks->root : add_root(drawing);
    int64_t axis_ns = find_axis(drawing);
    for (guint i = 0; i < profiles->len; i++) {
        const struct profile *profile = profiles->pdata[i];
        g_autofree char *prefix = alone ? g_strdup("") : track_prefix(drawing, i);
        g_autofree struct named_stack *stacks = profile_name_stacks(profile);
        struct profile_tracks profile_tracks = {
            .tracks = drawing->tracks,
            .profile = profile,
            .group = group,
            .prefix = prefix,
            .writer = profile->process ? &drawing->recording->processes[profile->process] : NULL,
            .stacks = stacks,
            .axis_ns = axis_ns,
            .detail = CLAMP(TOTAL_DETAIL / profiles->len, MIN_DETAIL, MAX_DETAIL),
        };
        (are_threads ? draw_samples_alone : draw_shape[profile_shape(profile)])(&profile_tracks);
    }
}
