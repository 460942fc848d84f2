/*
 * make runs a simple line without a shell, so a command is compared less its quotes and spaces. In
 * order, a child goes to:
 *
 *   1. the only line with its text;
 *   2. the target whose file it wrote, if that has such a line or no line has its text;
 *   3. a line next to one that is already placed, as the `mkdir -p obj` of many recipes is;
 *   4. the first line with its text that is still free;
 *   5. the makefile that the same command was run for, before make restarted.
 */
#include "analysis/check/match.h"

#include "analysis/jobs/job_slots.h"
#include "analysis/jobs/targets.h"
#include "base/arrays.h"
#include "base/hash.h"
#include "base/order.h"

#include <string.h>

/* How far to look among children with one text for a free one. */
#define MAX_TRIES 256

struct child {
    uint32_t process;
    int64_t start_ns, end_ns;
    struct wording *wording; /* NULL if no line has its text */
    uint32_t target;
};

struct line {
    uint32_t target;
    struct wording *exact, *loose;
    struct child *child; /* that ran it, or NULL */
};

/* The lines and the children that have one text. */
struct wording {
    uint64_t key;
    GPtrArray *lines;    /* struct line * */
    GPtrArray *children; /* struct child *, in order of start */
    guint first_free;    /* no line before this is free */
};

struct matcher {
    const struct jobs *jobs;
    const struct declared_graph *graph;
    GHashTable *wordings; /* by key */
    GHashTable *at_path;  /* path id -> the target with a recipe */
    GArray *lines;        /* struct line */
    guint *first_line;    /* by target: one more than the index of its first line */
};

/* A loose key also leaves out the options, which differ if a makefile tries them out with a
 * temporary file, or passes on make's own. */
static void add_to_key(uint64_t *key, const char *text, bool is_loose)
{
    bool starts_word = true, is_option = false;
    for (; *text; text++) {
        if (strchr("\\'\"", *text))
            continue;
        bool is_space = g_ascii_isspace(*text);
        is_option = starts_word ? is_loose && *text == '-' : is_option;
        starts_word = is_space;
        if (!is_space && !is_option)
            *key = hash_mix(*key, (uint8_t)*text);
    }
}

static uint64_t key_of(char *const *words, bool is_loose)
{
    uint64_t key = is_loose;
    for (; *words; words++)
        add_to_key(&key, *words, is_loose);
    return key;
}

static void wording_free(void *data)
{
    struct wording *wording = data;
    g_ptr_array_unref(wording->lines);
    g_ptr_array_unref(wording->children);
    g_free(wording);
}

static struct wording *add_wording(struct matcher *matcher, const char *text, bool is_loose,
                                   struct line *line)
{
    uint64_t key = key_of((char *[]){(char *)text, NULL}, is_loose);
    struct wording *wording = g_hash_table_lookup(matcher->wordings, &key);
    if (!wording) {
        wording = g_new(struct wording, 1);
        *wording = (struct wording){key, g_ptr_array_new(), g_ptr_array_new()};
        g_hash_table_insert(matcher->wordings, &wording->key, wording);
    }
    g_ptr_array_add(wording->lines, line);
    return wording;
}

/* A recipe that was printed twice counts once. One that .ONESHELL runs whole is one more line. */
static void add_lines(struct matcher *matcher, const GArray *commands)
{
    const struct declared_command *all = (const struct declared_command *)commands->data;
    bool is_one_shell = declared_graph_find(matcher->graph, ".ONESHELL");
    g_autoptr(GString) text = g_string_new(NULL);
    g_array_set_size(matcher->lines, commands->len);
    guint count = 0;
    for (guint i = 0, end; i < commands->len; i = end) {
        uint32_t target = declared_graph_first(matcher->graph, all[i].target);
        bool is_new = target && !matcher->first_line[target];
        if (is_new)
            matcher->first_line[target] = count + 1;
        for (end = i; end < commands->len && all[end].target == all[i].target; end++) {
            g_string_append_printf(text, "%s\n", all[end].text);
            if (is_one_shell && end + 1 < commands->len && all[end + 1].target == all[i].target)
                continue;
            if (is_new) {
                struct line *line = &g_array_index(matcher->lines, struct line, count++);
                *line = (struct line){target, add_wording(matcher, text->str, false, line),
                                      add_wording(matcher, text->str, true, line)};
            }
            g_string_truncate(text, 0);
        }
    }
    g_array_set_size(matcher->lines, count);
}

static struct wording *find_wording(const struct matcher *matcher, char **argv)
{
    guint count = g_strv_length(argv);
    for (int is_loose = 0; count && is_loose <= 1; is_loose++) {
        /* A shell gets the line as its last argument. */
        const uint64_t keys[] = {key_of(argv, is_loose), key_of(argv + count - 1, is_loose)};
        for (guint i = 0; i < (count > 2 && argv[count - 2][0] == '-' ? 2 : 1); i++)
            if (g_hash_table_contains(matcher->wordings, &keys[i]))
                return g_hash_table_lookup(matcher->wordings, &keys[i]);
    }
    return NULL;
}

static GArray *list_children(const struct matcher *matcher)
{
    const struct jobs *jobs = matcher->jobs;
    const struct process *processes = jobs->recording->processes;
    GArray *children = g_array_new(FALSE, FALSE, sizeof(struct child));
    g_auto(command_view) view = {0};
    for (uint32_t driver = matcher->graph->process; driver;
         driver = targets_restart_of(jobs, driver))
        for (uint32_t id = processes[driver].first_child; id; id = processes[id].next_sibling) {
            if (id == processes[driver].successor || !processes[id].execed ||
                job_slots_is_shell_function(jobs, id))
                continue;
            struct child child = {
                id, processes[id].start_ns, recording_last_exec(jobs->recording, id)->end_ns,
                find_wording(matcher, process_view(&processes[id], false, &view))};
            g_array_append_val(children, child);
        }
    FOR_ROWS (struct child, child, children)
        if (child->wording)
            g_ptr_array_add(child->wording->children, child);
    return children;
}

static void place(struct child *child, struct line *line)
{
    child->target = line->target;
    line->child = child;
}

static struct line *find_free_line(const struct matcher *matcher, uint32_t target,
                                   const struct wording *wording)
{
    struct line *lines = (struct line *)matcher->lines->data;
    for (guint i = matcher->first_line[target];
         i && i <= matcher->lines->len && lines[i - 1].target == target; i++)
        if (!lines[i - 1].child && (lines[i - 1].exact == wording || lines[i - 1].loose == wording))
            return &lines[i - 1];
    return NULL;
}

/* Of several targets that a child with an unknown text wrote, the last is the likeliest. */
static void place_by_files(const struct matcher *matcher, struct child *child)
{
    const struct jobs *jobs = matcher->jobs;
    const struct job *job = &jobs->jobs[jobs->job_of[child->process]];
    struct line *best = NULL;
    for (guint i = 0; job->id && i < job->processes->len; i++) {
        FOR_ACCESSES (access, job_process(jobs, job, i)) {
            if (file_access_is_use(access) || access->op == FILE_UNLINK ||
                access->op == FILE_EXEC_MISS)
                continue;
            uint32_t target = GPOINTER_TO_UINT(g_hash_table_lookup(
                matcher->at_path, GUINT_TO_POINTER(access->to ? access->to : access->path)));
            struct line *line =
                target && child->wording ? find_free_line(matcher, target, child->wording) : NULL;
            best = line && (!best || line < best) ? line : best;
            if (target && !child->wording &&
                !(child->target &&
                  declared_target(matcher->graph, target)->flags & TARGET_BUILD_FILE))
                child->target = target;
        }
    }
    if (best)
        place(child, best);
}

/* Returns the free child with the text of @line that ran nearest to @placed, before or after it. */
static struct child *find_neighbour(const struct line *line, const struct child *placed,
                                    bool is_before)
{
    const GPtrArray *all = (line->exact->children->len ? line->exact : line->loose)->children;
    struct child **children = (struct child **)all->pdata, *best = NULL;
    guint low = 0, high = all->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (children[middle]->start_ns < (is_before ? placed->start_ns : placed->end_ns))
            low = middle + 1;
        else
            high = middle;
    }
    for (guint i = low; !is_before && i < MIN(all->len, low + MAX_TRIES); i++)
        if (!children[i]->target)
            return children[i];
    for (guint i = low; is_before && i > 0 && low - i < MAX_TRIES; i--) {
        struct child *child = children[i - 1];
        if (!child->target && child->end_ns <= placed->start_ns &&
            (!best || child->end_ns > best->end_ns))
            best = child;
    }
    return best;
}

static void place_beside(const struct matcher *matcher, struct line *line)
{
    struct line *first = (struct line *)matcher->lines->data, *end = first + matcher->lines->len;
    for (int step = -1; step <= 1; step += 2) {
        const struct child *placed = line->child;
        for (struct line *at = line; step < 0 ? at > first : at + 1 < end;) {
            at += step;
            if (at->target != line->target || at->child)
                break;
            struct child *child = find_neighbour(at, placed, step < 0);
            if (child)
                place(child, at);
            placed = child ? child : placed;
        }
    }
}

static int by_start(const void *a, const void *b)
{
    return COMPARE((*(struct line *const *)a)->child->start_ns,
                   (*(struct line *const *)b)->child->start_ns);
}

static void place_the_rest(const struct matcher *matcher, GArray *children)
{
    g_autoptr(GPtrArray) anchors = g_ptr_array_new();
    FOR_ROWS (struct line, line, matcher->lines)
        if (line->child)
            g_ptr_array_add(anchors, line);
    g_ptr_array_sort(anchors, by_start);
    FOR_ITEMS (struct line, line, anchors)
        place_beside(matcher, line);
    FOR_ROWS (struct child, child, children) {
        for (struct wording *wording = child->wording;
             wording && !child->target && wording->first_free < wording->lines->len;) {
            struct line *line = wording->lines->pdata[wording->first_free++];
            if (line->child)
                continue;
            place(child, line);
            place_beside(matcher, line);
        }
    }
}

/* make 4.4 does not announce the recipes of makefiles. */
static void place_repeats(const struct matcher *matcher, GArray *children)
{
    g_autoptr(GHashTable) remade = g_hash_table_new(NULL, NULL);
    g_auto(command_view) view = {0};
    FOR_ROWS (struct child, child, children) {
        bool is_remade = declared_target(matcher->graph, child->target)->flags & TARGET_BUILD_FILE;
        if (child->target && !is_remade)
            continue;
        const struct process *process = &matcher->jobs->recording->processes[child->process];
        void *command = GSIZE_TO_POINTER(key_of(process_view(process, false, &view), false));
        if (is_remade)
            g_hash_table_insert(remade, command, GUINT_TO_POINTER(child->target));
        else
            child->target = GPOINTER_TO_UINT(g_hash_table_lookup(remade, command));
    }
}

void match_runs(const struct jobs *jobs, struct declared_graph *graph, const GArray *commands)
{
    g_autoptr(GHashTable) wordings =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, wording_free);
    g_autoptr(GHashTable) at_path = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct line));
    g_autofree guint *first_line = g_new0(guint, graph->targets->len);
    struct matcher matcher = {jobs, graph, wordings, at_path, lines, first_line};
    for (uint32_t id = 1; id < graph->targets->len; id++) {
        uint32_t path = string_table_find(jobs->paths, declared_target(graph, id)->path);
        uint32_t first = declared_graph_first(graph, id);
        if (path && declared_target(graph, first)->flags & TARGET_HAS_RECIPE)
            g_hash_table_insert(at_path, GUINT_TO_POINTER(path), GUINT_TO_POINTER(first));
    }
    add_lines(&matcher, commands);
    g_autoptr(GArray) children = list_children(&matcher);
    FOR_ROWS (struct child, child, children)
        if (child->wording && child->wording->lines->len == 1)
            place(child, child->wording->lines->pdata[0]);
    FOR_ROWS (struct child, child, children)
        if (!child->target)
            place_by_files(&matcher, child);
    place_the_rest(&matcher, children);
    place_repeats(&matcher, children);
    FOR_ROWS (const struct child, child, children)
        if (child->target)
            g_array_append_vals(graph->runs,
                                (&(struct declared_run){child->process, child->target}), 1);
}
