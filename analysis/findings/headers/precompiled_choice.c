#include "analysis/findings/headers/precompiled_choice.h"

#include "analysis/tools/path_class.h"
#include "base/order.h"

enum {
    MAX_CANDIDATES = 48,
    MAX_CHOSEN = 6,
};

/* Each is a multiple of the time to parse, rounded from measurements of GCC 12 and Clang 14. */
struct prices {
    double make, load;
};
static const struct prices gcc_prices = {2.8, 0.3}, clang_prices = {1.5, 0.15};
#define SAVED_PER_PARSING 1.2 /* it also saves some of the work at the end of the unit */
#define LEAST_SHARE_OF_GAIN 0.05

/* A file, over the units of a group. */
struct file_sum {
    uint32_t path, units;
    double own_ns, whole_ns;
    const struct unit *unit; /* one in which a file of the project includes it usably; or NULL */
    uint32_t index;          /* in that unit */
    const char *spelling;
    uint32_t comes_first; /* in so many sources */
};

static bool is_search_folder(const struct finding_context *context, const struct cxx_source *source,
                             const char *folder)
{
    char **argv = source->compilation->argv;
    for (char **word = argv + 1; *word; word++) {
        const char *given = g_strv_contains(WORDS("-I", "-isystem"), word[-1]) ? *word
                            : g_str_has_prefix(*word, "-I") && (*word)[2]      ? *word + 2
                                                                               : NULL;
        g_autofree char *path =
            given ? g_canonicalize_filename(
                        given, jobs_path(context->jobs, source->compilation->process->cwd))
                  : NULL;
        if (g_strcmp0(path, folder) == 0)
            return true;
    }
    return false;
}

/* A quoted name may have been found beside its includer, which the precompiled header is not. */
static bool is_found_anywhere(const struct finding_context *context,
                              const struct cxx_source *source, const char *spelling,
                              const char *path)
{
    size_t length = strlen(spelling);
    if (length < 3 || strpbrk(spelling, "'$\\ ") || strstr(spelling, "./") || strlen(path) < length)
        return false;
    g_autofree char *folder = g_strndup(path, strlen(path) - (length - 1));
    return *spelling == '<' || is_search_folder(context, source, folder);
}

static struct file_sum *sum_of(GHashTable *sums, const struct unit *unit, uint32_t index)
{
    gpointer key = GUINT_TO_POINTER(unit->files[index].path);
    struct file_sum *sum = g_hash_table_lookup(sums, key);
    if (!sum) {
        sum = g_memdup2(&(struct file_sum){unit->files[index].path}, sizeof *sum);
        g_hash_table_insert(sums, key, sum);
    }
    return sum;
}

/* Only an include at the top of a file, and outside any #if, is sure to stand by itself. */
static void add_includes(const struct finding_context *context, const struct cxx_source *source,
                         uint32_t file, GHashTable *sums)
{
    const struct unit *unit = source->unit;
    const struct source_outline *outline =
        recording_outline(context->recording, unit->files[file].path);
    FOR_INCLUDES(edge, unit, file)
    {
        if (edge->directive == NO_DIRECTIVE || !edge->file)
            continue;
        struct file_sum *sum = sum_of(sums, unit, edge->file);
        const char *path = jobs_path(context->jobs, sum->path);
        const char *spelling = outline->spellings[edge->directive];
        sum->comes_first += !file && !edge->directive;
        /* A header of the project's that only other headers include may be a private part. */
        if (!sum->unit && !outline->includes[edge->directive].tokens_before &&
            (!file || path_is_system(path)) && is_found_anywhere(context, source, spelling, path)) {
            sum->unit = unit;
            sum->index = edge->file;
            sum->spelling = spelling;
        }
    }
}

static GHashTable *sum_files(const struct finding_context *context, const GPtrArray *group)
{
    GHashTable *sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_ITEMS (const struct cxx_source, source, group) {
        const struct unit *unit = source->unit;
        g_autofree double *whole_ns = unit_whole_times(unit);
        for (uint32_t i = 0; i < unit->count; i++) {
            struct file_sum *sum = sum_of(sums, unit, i);
            sum->units++;
            sum->own_ns += unit->files[i].own_ns;
            sum->whole_ns += whole_ns[i];
            if (!path_is_system(jobs_path(context->jobs, sum->path)))
                add_includes(context, source, i, sums);
        }
    }
    return sums;
}

static int dearest_first(const void *left, const void *right)
{
    const struct file_sum *a = *(struct file_sum *const *)left,
                          *b = *(struct file_sum *const *)right;
    return a->whole_ns != b->whole_ns ? COMPARE(b->whole_ns, a->whole_ns)
                                      : COMPARE(a->path, b->path);
}

struct chooser {
    const struct finding_context *context;
    struct precompiled_choice *choice;
    GHashTable *sums;
    int64_t start_ns;    /* of the first job */
    double price_per_ns; /* of all that is precompiled, over the group */
};

/* Returns the gain from adding @header, or 0 if it pulls in a file that the build makes too late.
 * Adds it if it @is_taken. */
static double consider(const struct chooser *chooser, const struct file_sum *header, bool is_taken)
{
    const struct unit *unit = header->unit;
    g_autofree bool *reached = g_new0(bool, unit->count);
    unit_reach(unit, header->index, NULL, reached);
    double gain_ns = 0;
    for (uint32_t i = 1; i < unit->count; i++) {
        gpointer key = GUINT_TO_POINTER(unit->files[i].path);
        if (!reached[i] || g_hash_table_contains(chooser->choice->files, key))
            continue;
        const struct file_change *made =
            file_history_at(chooser->context->graph->history, unit->files[i].path, INT64_MAX);
        if (made && made->ts_ns > chooser->start_ns && !is_taken)
            return 0;
        const struct file_sum *sum = g_hash_table_lookup(chooser->sums, key);
        gain_ns += (SAVED_PER_PARSING - chooser->price_per_ns / sum->units) * sum->own_ns;
        if (is_taken) {
            g_hash_table_add(chooser->choice->files, key);
            chooser->choice->parse_ns += sum->own_ns / sum->units;
        }
    }
    if (is_taken) {
        int length = (int)strlen(header->spelling) - 2;
        struct chosen_header chosen = {header->path,
                                       g_strdup_printf("<%.*s>", length, header->spelling + 1)};
        g_array_append_val(chooser->choice->headers, chosen);
    }
    return gain_ns;
}

static void choose_greedily(const struct chooser *chooser, const GPtrArray *candidates)
{
    double total_ns = 0;
    for (int count = 0; count < MAX_CHOSEN; count++) {
        const struct file_sum *best = NULL;
        double best_ns = LEAST_SHARE_OF_GAIN * total_ns;
        FOR_FIRST_ITEMS (const struct file_sum, header, candidates, MAX_CANDIDATES) {
            double gain_ns = consider(chooser, header, false);
            best = gain_ns > best_ns ? header : best;
            best_ns = MAX(best_ns, gain_ns);
        }
        if (!best)
            return;
        total_ns += consider(chooser, best, true);
    }
}

static void clear_header(void *header)
{
    g_free(((struct chosen_header *)header)->spelling);
}

struct precompiled_choice precompiled_choose(const struct finding_context *context,
                                             const GPtrArray *group, double waiting)
{
    const struct cxx_source *first = group->pdata[0];
    const struct prices *prices =
        tool_is(context->jobs->programs[first->unit->compiler->id].exe, "clang") ? &clang_prices
                                                                                 : &gcc_prices;
    struct precompiled_choice choice = {g_array_new(FALSE, FALSE, sizeof(struct chosen_header)),
                                        g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(choice.headers, clear_header);
    g_autoptr(GHashTable) sums = sum_files(context, group);
    struct chooser chooser = {context, &choice, sums, first->job->start_ns,
                              prices->load * group->len + prices->make * waiting};
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, sums);
    for (struct file_sum *sum; g_hash_table_iter_next(&iter, NULL, (gpointer *)&sum);) {
        const char *path = jobs_path(context->jobs, sum->path);
        bool is_common = sum->units * 2 >= group->len;
        /* What configures the system's headers must still come before them. */
        if (sum->comes_first * 2 > group->len && strstr(path_base(path), "config")) {
            if (!sum->unit)
                return choice;
            consider(&chooser, sum, true);
        } else if (sum->unit && (is_common || path_is_system(path))) {
            g_ptr_array_add(candidates, sum);
        }
    }
    g_ptr_array_sort(candidates, dearest_first);
    choose_greedily(&chooser, candidates);
    choice.make_ns = prices->make * choice.parse_ns;
    choice.load_ns = prices->load * choice.parse_ns;
    return choice;
}

void precompiled_choice_clear(struct precompiled_choice *choice)
{
    g_array_unref(choice->headers);
    g_hash_table_unref(choice->files);
}

static bool has_file(const struct precompiled_choice *choice, const struct unit *unit,
                     uint32_t file)
{
    return g_hash_table_contains(choice->files, GUINT_TO_POINTER(unit->files[file].path));
}

double precompiled_parse_ns(const struct precompiled_choice *choice, const struct unit *unit)
{
    double parse_ns = 0;
    for (uint32_t i = 1; i < unit->count; i++)
        parse_ns += has_file(choice, unit, i) ? unit->files[i].own_ns : 0;
    return parse_ns;
}

double precompiled_saving_ns(const struct precompiled_choice *choice, const struct unit *unit)
{
    return SAVED_PER_PARSING * precompiled_parse_ns(choice, unit) - choice->load_ns;
}

bool precompiled_would_change(const struct finding_context *context,
                              const struct precompiled_choice *choice,
                              const struct cxx_source *source)
{
    const struct unit *unit = source->unit;
    g_autofree bool *is_plain = g_new0(bool, unit->count);
    is_plain[0] = true;
    FOR_INCLUDES(edge, unit, 0)
    if (edge->directive == NO_DIRECTIVE ||
        edge->directive < cxx_source_outline(context, source)->plain_includes)
        unit_reach(unit, edge->file, NULL, is_plain);
    for (uint32_t i = 1; i < unit->count; i++)
        if (!is_plain[i] && has_file(choice, unit, i))
            return true;
    return false;
}
