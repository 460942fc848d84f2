#include "tests/support/synthetic.h"
#include "timeline/timeline.h"

#include <criterion/criterion.h>

struct drawn_slice {
    const char *track, *category, *name;
    int64_t start_ns, end_ns;
    guint depth;
    int64_t id, reads, reads_omitted; /* from its args */
};

struct drawn_track {
    const char *name;
    GArray *open; /* guint indexes of slices */
    int64_t last_ns;
    double last_value;
};

/* A sink that holds the drawing to the rules of timeline.h, as a viewer would read it. */
typedef struct viewer {
    struct timeline_sink sink;
    GArray *tracks, *slices;
    GHashTable *flows; /* id: 1 for its start plus 2 for its end */
    guint roots;
} viewer;

static struct drawn_track *track_at(struct timeline_sink *sink, uint64_t id, int64_t ts_ns)
{
    struct viewer *viewer = (struct viewer *)sink;
    struct drawn_track *track = &g_array_index(viewer->tracks, struct drawn_track, id - 1);
    g_assert_true(id <= viewer->tracks->len && ts_ns >= track->last_ns);
    track->last_ns = ts_ns;
    return track;
}

static void on_track(struct timeline_sink *sink, const struct timeline_track *track)
{
    struct viewer *viewer = (struct viewer *)sink;
    struct drawn_track drawn = {g_intern_string(track->name),
                                g_array_new(FALSE, FALSE, sizeof(guint))};
    viewer->roots += !track->parent;
    g_array_append_val(viewer->tracks, drawn);
    g_assert_true(track->id == viewer->tracks->len);
}

static void add_flows(struct viewer *viewer, const uint64_t *ids, size_t count, gsize side)
{
    for (size_t i = 0; i < count; i++) {
        gsize sides =
            GPOINTER_TO_SIZE(g_hash_table_lookup(viewer->flows, GSIZE_TO_POINTER(ids[i])));
        g_hash_table_insert(viewer->flows, GSIZE_TO_POINTER(ids[i]),
                            GSIZE_TO_POINTER(sides + side));
    }
}

static void on_begin(struct timeline_sink *sink, const struct timeline_slice *slice)
{
    struct viewer *viewer = (struct viewer *)sink;
    struct drawn_track *track = track_at(sink, slice->track, slice->ts_ns);
    struct drawn_slice drawn = {track->name,
                                g_intern_string(slice->category),
                                g_intern_string(slice->name),
                                slice->ts_ns,
                                -1,
                                track->open->len};
    for (size_t i = 0; i < slice->arg_count; i++) {
        const struct timeline_arg *arg = &slice->args[i];
        if (g_str_equal(arg->name, "id"))
            drawn.id = arg->integer;
        else if (g_str_equal(arg->name, "reads"))
            drawn.reads = (int64_t)arg->paths.count;
        else if (g_str_equal(arg->name, "reads_omitted"))
            drawn.reads_omitted = arg->integer;
    }
    add_flows(viewer, slice->flows_out, slice->flows_out_count, 1);
    add_flows(viewer, slice->flows_in, slice->flows_in_count, 2);
    g_array_append_val(track->open, viewer->slices->len);
    g_array_append_val(viewer->slices, drawn);
}

static void on_end(struct timeline_sink *sink, const struct timeline_slice *slice)
{
    struct viewer *viewer = (struct viewer *)sink;
    GArray *open = track_at(sink, slice->track, slice->ts_ns)->open;
    g_assert_true(open->len > 0);
    guint index = g_array_index(open, guint, open->len - 1);
    g_array_index(viewer->slices, struct drawn_slice, index).end_ns = slice->ts_ns;
    g_array_set_size(open, open->len - 1);
    add_flows(viewer, slice->flows_in, slice->flows_in_count, 2);
}

static void on_instant(struct timeline_sink *sink, const struct timeline_slice *slice)
{
    on_begin(sink, slice);
    on_end(sink, slice);
}

static void on_counter(struct timeline_sink *sink, uint64_t track, int64_t ts_ns, double value)
{
    track_at(sink, track, ts_ns)->last_value = value;
}

static void viewer_free(struct viewer *viewer)
{
    for (guint i = 0; i < viewer->tracks->len; i++)
        g_array_unref(g_array_index(viewer->tracks, struct drawn_track, i).open);
    g_array_unref(viewer->tracks);
    g_array_unref(viewer->slices);
    g_hash_table_unref(viewer->flows);
    g_free(viewer);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(viewer, viewer_free)

static void check_invariants(const struct viewer *viewer, const struct recording *recording)
{
    g_autofree bool *seen = g_new0(bool, recording->process_count + 1);
    uint32_t count = 0;
    for (guint i = 0; i < viewer->slices->len; i++) {
        const struct drawn_slice *slice = &g_array_index(viewer->slices, struct drawn_slice, i);
        g_assert_true(slice->end_ns >= slice->start_ns && slice->depth < 255);
        if (!g_str_equal(slice->category, "buildprof.process"))
            continue;
        const struct process *process = &recording->processes[slice->id];
        g_assert_true(slice->start_ns == process->start_ns && slice->end_ns == process->end_ns);
        count += !seen[slice->id];
        g_assert_false(seen[slice->id]);
        seen[slice->id] = true;
    }
    cr_assert_eq(count, recording->process_count);
    cr_assert_eq(viewer->roots, 1);
    for (guint i = 0; i < viewer->tracks->len; i++)
        g_assert_true(g_array_index(viewer->tracks, struct drawn_track, i).last_value == 0);
    g_autoptr(GList) flows = g_hash_table_get_values(viewer->flows);
    for (const GList *flow = flows; flow; flow = flow->next)
        g_assert_true(GPOINTER_TO_SIZE(flow->data) == 3);
}

static struct viewer *view(struct synthetic *build)
{
    g_autoptr(recording) recording = synthetic_finish(build);
    g_autoptr(build) analysed = build_new(recording);
    struct viewer *viewer = g_new(struct viewer, 1);
    *viewer = (struct viewer){{on_track, on_begin, on_end, on_instant, on_counter},
                              g_array_new(FALSE, FALSE, sizeof(struct drawn_track)),
                              g_array_new(FALSE, FALSE, sizeof(struct drawn_slice)),
                              g_hash_table_new(NULL, NULL)};
    timeline_draw(analysed, &viewer->sink);
    check_invariants(viewer, recording);
    return viewer;
}

/* Expects the slices on the tracks named @track, as "DEPTH NAME" with "; " between. */
static void expect_track(const struct viewer *viewer, const char *track, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < viewer->slices->len; i++) {
        const struct drawn_slice *slice = &g_array_index(viewer->slices, struct drawn_slice, i);
        if (g_str_equal(slice->track, track))
            g_string_append_printf(found, "%s%u %s", found->len ? "; " : "", slice->depth,
                                   slice->name);
    }
    cr_expect_str_eq(found->str, expected, "%s has \"%s\"", track, found->str);
}

static uint32_t run(struct synthetic *build, uint32_t parent, int start_ms, int end_ms,
                    const char *command)
{
    uint32_t id = synthetic_run(build, parent, MS(start_ms), command);
    synthetic_exit(build, id, MS(end_ms), 0);
    return id;
}

Test(draw, a_lane_has_the_job_and_then_its_tools)
{
    g_autoptr(synthetic) build = synthetic_new("make");
    uint32_t make = run(build, 0, 0, 100, "make");
    uint32_t shell = run(build, make, 1, 20, "sh -c 'gcc -c a.c'");
    uint32_t gcc = run(build, shell, 2, 19, "gcc -c a.c");
    run(build, gcc, 3, 10, "cc1 a.c");
    synthetic_write(build, run(build, gcc, 10, 18, "as -o a.o"), MS(11), "a.o");
    uint32_t piped = run(build, make, 2, 9, "sh -c 'a | b'");
    run(build, piped, 3, 6, "a");
    run(build, piped, 4, 8, "b");
    synthetic_read(build, run(build, make, 50, 100, "ld a.o -o app"), MS(51), "a.o");

    g_autoptr(viewer) viewer = view(build);
    expect_track(viewer, "Build tools", "0 make");
    expect_track(viewer, "Lane 01", "0 a.c; 1 cc1; 1 as; 0 link app; 1 ld");
    expect_track(viewer, "Lane 02", "0 a; 1 a; 0 b");
    expect_track(viewer, "Wrappers", "0 sh; 1 gcc; 0 sh");
    expect_track(viewer, "Jobs", "");
    expect_track(viewer, "Critical path",
                 "0 (waiting in the driver); 0 a.c; 0 (waiting in the driver); 0 link app");
    cr_expect_eq(g_hash_table_size(viewer->flows), 1);
}

Test(draw, many_lanes_get_an_overview)
{
    g_autoptr(synthetic) build = synthetic_new("make");
    uint32_t make = run(build, 0, 0, 100, "make");
    for (int i = 0; i < 13; i++)
        run(build, make, 1, 9, "x");
    g_autoptr(viewer) viewer = view(build);
    expect_track(viewer, "Jobs",
                 "0 x #1; 0 x #2; 0 x #3; 0 x #4; 0 x #5; 0 x #6; 0 x #7; 0 x #8; 0 x #9; 0 x #10; "
                 "0 x #11; 0 x #12; 0 x #13");
}

Test(draw, tall_lanes_get_an_overview)
{
    for (int lanes = 6; lanes <= 7; lanes++) {
        g_autoptr(synthetic) build = synthetic_new("make");
        uint32_t make = run(build, 0, 0, 100, "make");
        for (int i = 0; i < lanes; i++)
            run(build, run(build, run(build, make, 1, 9, "x"), 2, 8, "y"), 3, 7, "z");
        g_autoptr(viewer) viewer = view(build);
        expect_track(viewer, "Jobs",
                     lanes == 6 ? "" : "0 x #1; 0 x #2; 0 x #3; 0 x #4; 0 x #5; 0 x #6; 0 x #7");
    }
}

Test(draw, a_crowded_level_of_drivers_goes_below_the_lanes)
{
    for (int count = 4; count <= 5; count++) {
        g_autoptr(synthetic) build = synthetic_new("make");
        uint32_t all = run(build, run(build, 0, 0, 100, "make"), 1, 99, "make -C all");
        for (int i = 0; i < count; i++)
            run(build, all, 2, 9, "make -C x");
        g_autoptr(viewer) viewer = view(build);
        expect_track(viewer, "Build tools",
                     count == 5
                         ? "0 make; 1 make (all)"
                         : "0 make; 1 make (all); 2 make (x); 0 make (x); 0 make (x); 0 make (x)");
        expect_track(viewer, "Nested build tools",
                     count == 5 ? "0 make (x); 0 make (x); 0 make (x); 0 make (x); 0 make (x)"
                                : "");
    }
}

Test(draw, a_cut_marks_what_was_running)
{
    g_autoptr(synthetic) build = synthetic_new("make");
    uint32_t make = synthetic_run(build, 0, 0, "make");
    run(build, make, 1, 5, "cc -c a.c");
    synthetic_run(build, make, MS(6), "cc -c b.c");
    synthetic_gap(build, make, MS(9), "io_uring", "detail");
    synthetic_cut(build);
    g_autoptr(viewer) viewer = view(build);
    expect_track(viewer, "Lane 01", "0 a.c; 1 cc; 0 b.c (interrupted); 1 cc (interrupted)");
    expect_track(viewer, "Gaps", "0 io_uring");
}

Test(draw, a_long_list_of_files_says_how_many_it_leaves_out)
{
    g_autoptr(synthetic) build = synthetic_new("tar");
    uint32_t tar = run(build, 0, 0, 100, "tar");
    for (int i = 0; i < 6000; i++) {
        g_autofree char *path = g_strdup_printf("%d", i);
        synthetic_read(build, tar, US(i), path);
    }
    g_autoptr(viewer) viewer = view(build);
    for (guint i = 0; i < viewer->slices->len; i++) {
        const struct drawn_slice *slice = &g_array_index(viewer->slices, struct drawn_slice, i);
        cr_expect(slice->id != tar || (slice->reads == 5000 && slice->reads_omitted >= 1000));
    }
}

Test(draw, a_very_deep_tree_keeps_every_process)
{
    static const char *const commands[] = {"make", "sh -c x", "x"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(synthetic) build = synthetic_new("x");
        for (uint32_t id = 0; id < 100000;)
            id = run(build, id, (int)id, 200000 - (int)id, commands[i]);
        viewer_free(view(build));
    }
}

Test(draw, any_tree_is_drawn_exactly)
{
    static const char *const commands[] = {"make",      "sh -c 'a | b &'", "sh x.sh", "cc -c a.c",
                                           "cc -c b.c", "ld a.o",          "sed",     "env",
                                           "x"};
    enum {
        COUNT = 60
    };
    for (guint32 seed = 0; seed < 300; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(synthetic) build = synthetic_new("x");
        int start_ms[COUNT + 1] = {0};
        for (int id = 1; id <= COUNT; id++) {
            int parent = id > 1 ? g_rand_int_range(random, 1, id) : 0;
            start_ms[id] = start_ms[parent] + g_rand_int_range(random, 0, 5);
            run(build, parent, start_ms[id], start_ms[id] + g_rand_int_range(random, 0, 12),
                commands[g_rand_int_range(random, 0, G_N_ELEMENTS(commands))]);
            synthetic_file(build, id, MS(start_ms[id]), g_rand_int_range(random, 0, 2),
                           FILE_TRUNCATED, g_rand_boolean(random) ? "a" : "b", NULL);
        }
        viewer_free(view(build));
    }
}
