#include "model/recording_builder.h"
#include "tests/support/synthetic.h"

#include <criterion/criterion.h>

static struct file_access access_at(const struct process *process, uint32_t index)
{
    struct file_access access = process_accesses(process);
    for (uint32_t i = 0; i <= index; i++)
        cr_assert(file_access_next(&access));
    return access;
}

/* Returns "read x2, write x1" for the accesses of process @id to SYNTHETIC_CWD/f. */
static char *uses_of_f(const struct recording *recording, uint32_t id)
{
    static const char *const names[] = {"read", "write",   "miss",  "rename",
                                        "link", "symlink", "unlink"};
    const struct process *process = &recording->processes[id];
    GString *text = g_string_new(NULL);
    FOR_ACCESSES (access, process) {
        if (strcmp(recording_path(recording, access->path), SYNTHETIC_CWD "/f") == 0)
            g_string_append_printf(text, "%s%s x%u", text->len ? ", " : "", names[access->op],
                                   access->count);
    }
    return g_string_free(text, FALSE);
}

Test(recording, links_children_and_successors)
{
    g_autoptr(synthetic) build = synthetic_new("sh");
    uint32_t sh = synthetic_run(build, 0, 0, "sh -c x");
    uint32_t fork = synthetic_fork(build, sh, MS(1));
    uint32_t make = synthetic_exec(build, sh, MS(2), "make all");
    synthetic_exit(build, make, MS(5), 2);
    synthetic_exit(build, fork, MS(7), 0);
    g_autoptr(recording) result = synthetic_finish(build);

    const struct process *all = result->processes;
    cr_assert(all[sh].first_child == fork && all[fork].next_sibling == make);
    cr_assert(all[sh].successor == make && process_exit_code(&all[sh]) == -1);
    cr_assert(!all[fork].execed && all[fork].exe == all[sh].exe);
    cr_assert_str_eq(process_argv(&all[fork])[2], "x");
    cr_assert(result->complete && result->wall_ns == MS(5) && result->end_ns == MS(7));
    cr_assert_eq(result->end.exit_code, 2);
}

Test(recording, marks_what_ran_at_the_interrupt)
{
    g_autoptr(synthetic) build = synthetic_new("make");
    uint32_t make = synthetic_run(build, 0, 0, "make");
    uint32_t done = synthetic_run(build, make, MS(1), "cc done.c");
    uint32_t quick = synthetic_run(build, make, MS(1), "cc quick.c");
    uint32_t cleanup = synthetic_run(build, make, MS(11), "rm x.o");
    synthetic_exit(build, done, MS(9), 0);
    synthetic_exit(build, quick, MS(9), 2)->end = PROCESS_KILLED;
    synthetic_exit(build, cleanup, MS(12), 0);
    synthetic_exit(build, make, MS(13), 130);
    synthetic_end(build)->interrupt_signal = 2;
    synthetic_end(build)->interrupt_ns = MS(10);
    g_autoptr(recording) result = synthetic_finish(build);

    cr_assert(result->processes[make].interrupted && result->processes[quick].interrupted);
    cr_assert(!result->processes[done].interrupted && !result->processes[cleanup].interrupted);
}

Test(recording, a_cut_one_lasts_until_its_last_event)
{
    g_autoptr(synthetic) build = synthetic_new("make");
    uint32_t make = synthetic_run(build, 0, 0, "make");
    synthetic_read(build, make, MS(4), "f");
    synthetic_cut(build);
    g_autoptr(recording) result = synthetic_finish(build);

    cr_assert(!result->complete && result->wall_ns == MS(4));
    cr_assert(result->processes[make].interrupted && result->processes[make].end_ns == MS(4));
}

Test(recording, sorts_accesses_and_clamps_them_into_the_life_of_their_process)
{
    g_autoptr(synthetic) build = synthetic_new("cc");
    uint32_t cc = synthetic_fork(build, 0, MS(2));
    synthetic_exit(build, cc, MS(5), 0);
    synthetic_read(build, cc, MS(9), "last");
    synthetic_read(build, cc, MS(7), "late");
    synthetic_read(build, cc, MS(1), "early");
    g_autoptr(recording) result = synthetic_finish(build);

    const struct process *process = &result->processes[cc];
    cr_assert(access_at(process, 0).ts_ns == MS(2) && access_at(process, 1).ts_ns == MS(5) &&
              access_at(process, 2).ts_ns == MS(5));
    cr_assert_str_eq(recording_path(result, access_at(process, 2).path), "/build/last");
}

Test(recording, folds_repeats_unless_another_process_changes_the_path)
{
    static const struct {
        enum file_op op;
        unsigned flags;
        const char *path, *to, *expected;
    } cases[] = {
        {FILE_READ, 0, "f", NULL, "read x4"},
        {FILE_WRITE, 0, "other", NULL, "read x4"},
        {FILE_LINK, 0, "f", "other", "read x4"},
        {FILE_WRITE, 0, "f", NULL, "read x2, read x2"},
        {FILE_UNLINK, 0, "f", NULL, "read x2, read x2"},
        {FILE_RENAME, 0, "f", "other", "read x2, read x2"},
        {FILE_RENAME, 0, "other", "f", "read x2, read x2"},
        {FILE_LINK, 0, "other", "f", "read x2, read x2"},
        {FILE_RENAME, FILE_DIRECTORY, "/new", SYNTHETIC_CWD, "read x2, read x2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(synthetic) build = synthetic_new("sh");
        uint32_t reader = synthetic_run(build, 0, 0, "sh");
        uint32_t other = synthetic_run(build, reader, 0, "other");
        for (int ms = 10; ms <= 40; ms += 10)
            synthetic_read(build, reader, MS(ms), "f");
        synthetic_file(build, other, MS(25), cases[i].op, cases[i].flags, cases[i].path,
                       cases[i].to);
        g_autoptr(recording) result = synthetic_finish(build);
        g_autofree char *uses = uses_of_f(result, reader);
        cr_assert_str_eq(uses, cases[i].expected, "case %zu: %s", i, uses);
    }
}

struct use {
    uint32_t process;
    enum file_op op;
};

/* The rule, applied in the plainest way to uses of one path at distinct times. */
static uint32_t rows_by_the_rule(const struct use *uses, size_t count, uint32_t process)
{
    uint32_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        bool repeats = false;
        for (size_t j = i; j-- > 0 && uses[i].op != FILE_UNLINK;) {
            repeats = uses[j].process == process && uses[j].op == uses[i].op;
            if (repeats || uses[j].op == FILE_WRITE || uses[j].op == FILE_UNLINK)
                break;
        }
        rows += uses[i].process == process && !repeats;
    }
    return rows;
}

Test(recording, folding_follows_the_rule_and_loses_no_access)
{
    static const enum file_op ops[] = {FILE_READ, FILE_READ,  FILE_READ,  FILE_MISS,
                                       FILE_MISS, FILE_WRITE, FILE_UNLINK};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 200; round++) {
        g_autoptr(synthetic) build = synthetic_new("sh");
        struct use uses[60];
        for (uint32_t parent = 0; parent < 3; parent++)
            synthetic_fork(build, parent, 0);
        for (size_t i = G_N_ELEMENTS(uses); i-- > 0;) {
            uses[i].process = g_rand_int_range(random, 1, 4);
            uses[i].op = ops[g_rand_int_range(random, 0, G_N_ELEMENTS(ops))];
            synthetic_file(build, uses[i].process, US(i), uses[i].op, 0, "f", NULL);
        }
        g_autoptr(recording) result = synthetic_finish(build);

        size_t total = 0;
        for (uint32_t id = 1; id <= 3; id++) {
            const struct process *process = &result->processes[id];
            cr_assert_eq(process->access_count, rows_by_the_rule(uses, G_N_ELEMENTS(uses), id));
            FOR_ACCESSES (access, process) {
                const struct use *last = &uses[access->last_ts_ns / 1000];
                cr_assert(last->process == id && last->op == access->op);
                total += access->count;
            }
        }
        cr_assert_eq(total, G_N_ELEMENTS(uses));
    }
}

Test(recording, refuses_events_that_break_the_rules_and_merges_equal_paths)
{
    const struct event good[] = {
        {EVENT_BUILD_START},
        {EVENT_PATH, .path = {1, "/f"}},
        {EVENT_PATH, .path = {2, "/f"}},
        {EVENT_SPAWN, .spawn = {1}},
        {EVENT_EXEC, .exec = {1}},
        {EVENT_FILE, 1000, .file = {1, 1}},
        {EVENT_FILE, 2000, .file = {1, 2}},
        {EVENT_EXIT, 3000, .exit = {1, PROCESS_EXITED}},
    };
    const struct event bad[] = {
        {EVENT_BUILD_START},
        {EVENT_PATH, .path = {4, "/hole"}},
        {EVENT_SPAWN, .spawn = {3}},
        {EVENT_SPAWN, .spawn = {2, .parent = 2}},
        {EVENT_SPAWN, .spawn = {2, .cwd = 3}},
        {EVENT_SPAWN, INT64_MAX, .spawn = {2}},
        {EVENT_EXEC, .exec = {1}},
        {EVENT_EXEC, .exec = {2}},
        {EVENT_EXIT, .exit = {1, PROCESS_EXITED}},
        {EVENT_FILE, .file = {2, 1}},
        {EVENT_FILE, .file = {1, 0}},
        {EVENT_FILE, .file = {1, 3}},
        {EVENT_FILE, .file = {1, 1, .op = FILE_RENAME}},
        {EVENT_FILE, .file = {1, 1, .op = FILE_OP_COUNT}},
        {EVENT_GAP, .gap = {.process = 2}},
    };
    struct recording_builder *builder = recording_builder_new();
    cr_assert_not(recording_builder_add(builder, &good[1], NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
        cr_assert(recording_builder_add(builder, &good[i], NULL), "good event %zu", i);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        cr_assert_not(recording_builder_add(builder, &bad[i], NULL), "bad event %zu", i);
    g_autoptr(recording) result = recording_builder_finish(builder);

    cr_assert(result->process_count == 1 && result->end_ns == 3000);
    cr_assert_eq(string_table_end(result->paths), 2);
    cr_assert(result->processes[1].access_count == 1 &&
              access_at(&result->processes[1], 0).count == 2);
}

Test(recording, a_path_that_is_defined_twice_is_one_path)
{
    static const char *const texts[] = {"/a", "/a", "/b"};
    struct recording_builder *builder = recording_builder_new();
    cr_assert(recording_builder_add(builder, &(struct event){EVENT_BUILD_START}, NULL));
    cr_assert(recording_builder_add(builder, &(struct event){EVENT_SPAWN, .spawn = {.process = 1}},
                                    NULL));
    for (uint32_t id = 1; id <= G_N_ELEMENTS(texts); id++) {
        struct event path = {EVENT_PATH, .path = {id, (char *)texts[id - 1]}};
        struct event use = {EVENT_FILE, .file = {.process = 1, .path = id, .op = FILE_READ}};
        cr_assert(recording_builder_add(builder, &path, NULL));
        cr_assert(recording_builder_add(builder, &use, NULL));
    }
    g_autoptr(recording) result = recording_builder_finish(builder);

    const struct process *process = &result->processes[1];
    cr_assert(process->access_count == 2 && access_at(process, 0).count == 2);
    cr_assert_str_eq(recording_path(result, access_at(process, 1).path), "/b");
}
