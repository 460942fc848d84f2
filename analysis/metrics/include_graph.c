#include "analysis/metrics/include_graph.h"

#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/hash.h"
#include "base/words.h"

enum {
    BYTES_PER_TOKEN = 12, /* for a header that has no outline */
    MAX_NAMESAKES = 32,   /* that are tried for one directive */
    LOOKS_PER_FILE = 256, /* at directives, on average; beyond that, no more are matched */
};

#define NO_FILE UINT32_MAX

struct opened {
    const char *path;
    const struct source_outline *outline; /* or NULL */
    uint32_t namesake;                    /* 1 + the last file before it with that base name */
    uint32_t first_target;                /* in replay.targets */
    uint32_t forced_by;                   /* its includer if no directive names it, or NO_FILE */
};

/* A file that the preprocessor is in. */
struct frame {
    uint32_t file, next; /* the directive to come */
    uint32_t tokens;     /* that have been passed */
};

struct replay {
    GArray *opened, *stack;
    GArray *targets;     /* uint32_t: for each directive of each file, the file meant or NO_FILE */
    GHashTable *by_name; /* a base name -> 1 + the last file that has it */
    uint64_t tokens;     /* that have been passed in all files */
    int64_t looks_left;
};

static struct opened *opened_at(const struct replay *replay, uint32_t file)
{
    return &g_array_index(replay->opened, struct opened, file);
}

static struct frame *frame_at(const struct replay *replay, guint depth)
{
    return &g_array_index(replay->stack, struct frame, depth);
}

static uint32_t count_directives(const struct opened *file)
{
    return file->outline ? MIN(file->outline->include_count, NO_DIRECTIVE) : 0;
}

/* The part of a spelling that the path of the file must end with. */
struct tail {
    const char *text;
    size_t length;
};

static struct tail tail_of(const char *spelling)
{
    const char *climb = g_strrstr(spelling, "./");
    const char *text = climb ? climb + 2 : spelling + (*spelling != '\0');
    text += *text == '/';
    return (struct tail){text, MAX(strlen(text), 1) - 1};
}

static bool ends_with(const char *path, struct tail tail)
{
    size_t length = strlen(path);
    return length > tail.length && path[length - tail.length - 1] == '/' &&
           memcmp(path + length - tail.length, tail.text, tail.length) == 0;
}

static bool is_beside(const char *path, const char *includer, struct tail tail)
{
    size_t folder = path_base(includer) - includer;
    return strlen(path) == folder + tail.length && memcmp(path, includer, folder) == 0;
}

/* Of the files opened so far, the shortest path fits best: <time.h> is not sys/time.h. */
static uint32_t find_opened(const struct replay *replay, uint32_t includer, const char *spelling)
{
    struct tail tail = tail_of(spelling);
    char name[NAME_MAX + 2];
    name[MAX(MIN(g_strlcpy(name, path_base(tail.text), sizeof name), sizeof name), 1) - 1] = '\0';
    uint32_t best = NO_FILE, next = GPOINTER_TO_UINT(g_hash_table_lookup(replay->by_name, name));
    for (int tries = 0; next && tries < MAX_NAMESAKES; tries++) {
        uint32_t file = next - 1;
        const char *path = opened_at(replay, file)->path;
        next = opened_at(replay, file)->namesake;
        if (file == includer || !ends_with(path, tail))
            continue;
        if (*spelling == '"' && is_beside(path, opened_at(replay, includer)->path, tail))
            return file;
        if (best == NO_FILE || strlen(path) < strlen(opened_at(replay, best)->path))
            best = file;
    }
    return best;
}

static bool names(const struct replay *replay, uint32_t includer, const char *spelling,
                  const char *path)
{
    struct tail tail = tail_of(spelling);
    if (!ends_with(path, tail))
        return false;
    uint32_t known = *spelling == '"' ? find_opened(replay, includer, spelling) : NO_FILE;
    return known == NO_FILE ||
           !is_beside(opened_at(replay, known)->path, opened_at(replay, includer)->path, tail);
}

/*
 * Finds the directive that made the compiler open @path, and returns the depth of its file or -1.
 * With @heeds_branches, a file that was never opened shows that its branch was not taken.
 */
static int find_directive(struct replay *replay, const char *path, bool heeds_branches,
                          uint32_t *directive)
{
    for (int depth = (int)replay->stack->len - 1; depth >= 0; depth--) {
        const struct frame *frame = frame_at(replay, depth);
        const struct opened *file = opened_at(replay, frame->file);
        for (uint32_t i = frame->next; i < count_directives(file) && --replay->looks_left > 0;
             i++) {
            const char *spelling = file->outline->spellings[i];
            uint32_t branch_end = file->outline->includes[i].branch_end;
            *directive = i;
            if (names(replay, frame->file, spelling, path))
                return depth;
            if (heeds_branches && branch_end &&
                find_opened(replay, frame->file, spelling) == NO_FILE)
                i = branch_end - 1;
        }
    }
    return -1;
}

/* Goes on in the innermost file until its directive @end, past those that opened nothing. */
static void advance(struct replay *replay, uint32_t end)
{
    struct frame *frame = frame_at(replay, replay->stack->len - 1);
    const struct opened *file = opened_at(replay, frame->file);
    if (!file->outline)
        return;
    uint32_t *targets = &g_array_index(replay->targets, uint32_t, file->first_target);
    for (uint32_t i = frame->next; i < end; i++) {
        const struct outline_include *include = &file->outline->includes[i];
        targets[i] = find_opened(replay, frame->file, file->outline->spellings[i]);
        if (targets[i] != NO_FILE || !include->branch_end || include->branch_end > end)
            continue;
        for (uint32_t k = MAX(include->branch_first, frame->next); k < i; k++)
            targets[k] = NO_FILE;
        i = include->branch_end - 1;
    }
    uint32_t tokens = end < count_directives(file) ? file->outline->includes[end].tokens_before
                                                   : file->outline->tokens;
    replay->tokens += tokens - frame->tokens;
    *frame = (struct frame){frame->file, end + 1, tokens};
}

static void leave_until(struct replay *replay, guint depth)
{
    while (replay->stack->len > depth) {
        advance(replay, count_directives(
                            opened_at(replay, frame_at(replay, replay->stack->len - 1)->file)));
        g_array_set_size(replay->stack, replay->stack->len - 1);
    }
}

static void enter(struct replay *replay, struct opened file)
{
    uint32_t index = replay->opened->len, directive = 0;
    int depth = find_directive(replay, file.path, true, &directive);
    if (depth < 0)
        depth = find_directive(replay, file.path, false, &directive);
    if (depth >= 0) {
        leave_until(replay, depth + 1);
        advance(replay, directive);
        const struct opened *includer = opened_at(replay, frame_at(replay, depth)->file);
        g_array_index(replay->targets, uint32_t, includer->first_target + directive) = index;
    } else if (index) {
        /* Until the source has included anything, it is the command line that does. */
        leave_until(replay, frame_at(replay, 0)->next ? replay->stack->len : 1);
        file.forced_by = frame_at(replay, replay->stack->len - 1)->file;
    }
    char *name = (char *)path_base(file.path);
    file.namesake = GPOINTER_TO_UINT(g_hash_table_lookup(replay->by_name, name));
    g_hash_table_insert(replay->by_name, name, GUINT_TO_POINTER(index + 1));
    file.first_target = replay->targets->len;
    for (uint32_t i = count_directives(&file); i > 0; i--)
        g_array_append_val(replay->targets, ((uint32_t){NO_FILE}));
    g_array_append_val(replay->opened, file);
    g_array_append_val(replay->stack, (struct frame){index});
    replay->looks_left += LOOKS_PER_FILE;
}

static void store_edges(struct unit *unit, const struct replay *replay)
{
    g_autofree uint32_t *ends = g_new0(uint32_t, unit->count);
    FOR_ROWS (const struct opened, file, replay->opened)
        if (file->forced_by != NO_FILE)
            ends[file->forced_by]++;
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(struct unit_edge));
    for (uint32_t i = 0; i < unit->count; i++) {
        const struct opened *file = opened_at(replay, i);
        unit->files[i].first_edge = edges->len;
        ends[i] = g_array_set_size(edges, edges->len + ends[i])->len;
        for (uint32_t k = 0; k < count_directives(file); k++) {
            uint32_t target = g_array_index(replay->targets, uint32_t, file->first_target + k);
            if (target != NO_FILE)
                g_array_append_val(edges, ((struct unit_edge){target, k}));
        }
    }
    unit->files[unit->count].first_edge = edges->len;
    unit->edges = g_memdup2(edges->data, (edges->len) * sizeof *unit->edges);
    g_array_unref(edges);
    for (uint32_t i = unit->count; i-- > 0;)
        if (opened_at(replay, i)->forced_by != NO_FILE)
            unit->edges[--ends[opened_at(replay, i)->forced_by]] =
                (struct unit_edge){i, NO_DIRECTIVE};
}

/* Clang looks at other files first, such as cuda.h for its version. */
static bool is_argument(const struct process *compiler, const char *path)
{
    g_auto(command_view) view = {0};
    char **word = process_view(compiler, true, &view);
    while (*word && strcmp(path_base(*word), path_base(path)) != 0)
        word++;
    return *word != NULL;
}

static bool play(struct unit *unit, const struct recording *recording, struct replay *replay,
                 GArray *files)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_ACCESSES (access, unit->compiler) {
        if (access->op != FILE_READ || access->flags)
            continue;
        struct opened file = {recording_path(recording, access->path),
                              recording_outline(recording, access->path), .forced_by = NO_FILE};
        bool is_code = path_is_source(file.path) || path_is_header(file.path);
        unit->has_precompiled |= path_has_extension(file.path, WORDS("gch", "pch"));
        if (!(files->len ? is_code || file.outline
                         : is_code && is_argument(unit->compiler, file.path)) ||
            !g_hash_table_add(seen, GUINT_TO_POINTER(access->path)))
            continue;
        if (files->len == MAX_UNIT_FILES || (!files->len && !file.outline))
            return false;
        enter(replay, file);
        unit->last_open_ns = access->ts_ns;
        unit->first_open_ns = files->len <= 1 ? access->ts_ns : unit->first_open_ns;
        uint64_t size = recording_state(recording, access, STATE_FOUND)->size;
        struct unit_file row = {access->path, .tokens = file.outline ? file.outline->tokens
                                                                     : size / BYTES_PER_TOKEN};
        g_array_append_val(files, row);
    }
    uint64_t before_last = replay->tokens;
    leave_until(replay, 0);
    unit->share_before_last = (float)before_last / (float)MAX(replay->tokens, 1);
    return files->len > 0;
}

bool unit_build(struct unit *unit, const struct recording *recording)
{
    g_autoptr(GArray) opened = g_array_new(FALSE, FALSE, sizeof(struct opened));
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct frame));
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) files = g_array_new(TRUE, FALSE, sizeof(struct unit_file));
    g_autoptr(GHashTable) by_name = g_hash_table_new(hash_text, g_str_equal);
    struct replay replay = {opened, stack, targets, by_name, .looks_left = 64 * LOOKS_PER_FILE};
    if (!play(unit, recording, &replay, files))
        return false;
    unit->count = files->len;
    unit->files = g_memdup2(files->data, (files->len + 1) * sizeof *unit->files);
    store_edges(unit, &replay);
    return true;
}

void unit_clear(struct unit *unit)
{
    g_free(unit->files);
    g_free(unit->edges);
}

double unit_reach(const struct unit *unit, uint32_t from, const struct unit_edge *without,
                  bool *reached)
{
    uint16_t waiting[MAX_UNIT_FILES];
    size_t count = !reached[from];
    double total_ns = 0;
    waiting[0] = from;
    reached[from] = true;
    while (count) {
        uint32_t file = waiting[--count];
        total_ns += unit->files[file].own_ns;
        FOR_INCLUDES(edge, unit, file)
        {
            if (edge != without && !reached[edge->file]) {
                reached[edge->file] = true;
                waiting[count++] = edge->file;
            }
        }
    }
    return total_ns;
}

/* 64 files at a time, each file gets a bit for every one of them that it pulls in. */
static void spread_bits(const struct unit *unit, uint64_t *bits)
{
    enum {
        MAX_ROUNDS = 32 /* each follows the includes of later files, or else those of earlier */
    };
    for (int round = 0, changed = true; changed && round < MAX_ROUNDS; round++) {
        changed = false;
        for (uint32_t step = 0; step < unit->count; step++) {
            uint32_t file = round % 2 ? step : unit->count - 1 - step;
            uint64_t all = bits[file];
            FOR_INCLUDES(edge, unit, file)
            all |= bits[edge->file];
            changed |= all != bits[file];
            bits[file] = all;
        }
    }
}

double *unit_whole_times(const struct unit *unit)
{
    double *whole_ns = g_new0(double, unit->count);
    g_autofree uint64_t *bits = g_new(uint64_t, unit->count);
    for (uint32_t first = 0; first < unit->count; first += 64) {
        float sums[16][16] = {0}; /* for each four bits */
        memset(bits, 0, unit->count * sizeof *bits);
        for (uint32_t bit = 0; bit < MIN(unit->count - first, 64); bit++) {
            bits[first + bit] = UINT64_C(1) << bit;
            for (unsigned value = 0; value < 16; value++)
                sums[bit / 4][value] += value >> bit % 4 & 1 ? unit->files[first + bit].own_ns : 0;
        }
        spread_bits(unit, bits);
        for (uint32_t file = 0; file < unit->count; file++)
            for (uint64_t left = bits[file], four = 0; left; left >>= 4)
                whole_ns[file] += sums[four++][left & 15];
    }
    return whole_ns;
}

uint16_t *unit_includers(const struct unit *unit)
{
    uint16_t *includers = g_new0(uint16_t, unit->count), order[MAX_UNIT_FILES];
    g_autofree bool *seen = g_new0(bool, unit->count);
    order[0] = 0;
    seen[0] = true;
    for (uint32_t next = 0, count = 1; next < count; next++) {
        FOR_INCLUDES(edge, unit, order[next])
        {
            if (!seen[edge->file]) {
                seen[edge->file] = true;
                includers[edge->file] = order[next];
                order[count++] = edge->file;
            }
        }
    }
    return includers;
}
