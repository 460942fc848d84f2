#include "analysis/compare/causes.h"

#include "analysis/names/unstable_names.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/tally.h"
#include "base/units.h"
#include "model/compiler_args.h"

#include <math.h>
#include <string.h>

enum {
    NAMES_SHOWN = 4,
    NAME_BYTES = 120,
};

/* The texts that only one of two lists has, borrowed and in their order. */
struct difference {
    GPtrArray *added, *removed;
};

/* The state of one causes_find(). */
struct search {
    struct cause_finder *finder;
    const struct snapshot_job *base, *new;
    struct causes found;
};

char *cause_describe(const struct cause *cause, bool several)
{
    static const char *const verbs[][2] = {
        [CAUSE_MISSES] = {"now has a cache miss in", "now have a cache miss in"},
        [CAUSE_HITS] = {"now has a cache hit in", "now have a cache hit in"},
        [CAUSE_RUNS] = {"now runs", "now run"},
        [CAUSE_NO_LONGER_RUNS] = {"no longer runs", "no longer run"},
        [CAUSE_HAS] = {"now has", "now have"},
        [CAUSE_NO_LONGER_HAS] = {"no longer has", "no longer have"},
        [CAUSE_READS] = {"now reads", "now read"},
        [CAUSE_NO_LONGER_READS] = {"no longer reads", "no longer read"},
        [CAUSE_READS_CHANGED] = {"reads the changed", "read the changed"},
        [CAUSE_WRITES] = {"now writes", "now write"},
        [CAUSE_USES] = {"now uses", "now use"},
        [CAUSE_WAITS] = {"now waits", "now wait"},
        [CAUSE_ADDED] = {"was added", "were added"},
        [CAUSE_REMOVED] = {"was removed", "were removed"},
    };
    return g_strconcat(verbs[cause->verb][several], *cause->object ? " " : "", cause->object,
                       several ? "" : cause->detail, NULL);
}

void causes_insert(struct causes *causes, guint position, enum cause_verb verb, const char *object,
                   const char *detail)
{
    struct cause cause = {verb, g_intern_string(object), g_intern_string(detail)};
    if (!causes->list)
        causes->list = g_array_new(FALSE, FALSE, sizeof cause);
    g_array_insert_val(causes->list, MIN(position, causes->list->len), cause);
}

static void report(struct search *search, enum evidence evidence, enum cause_verb verb,
                   const char *object, const char *detail)
{
    causes_insert(&search->found, G_MAXUINT, verb, object, detail);
    search->found.evidence = MAX(search->found.evidence, evidence);
}

static const char *text_of(const struct search *search, uint32_t id)
{
    return snapshot_set_text(search->finder->set, id);
}

static void append_cut(GString *out, const char *name, size_t most)
{
    size_t length = strlen(name);
    g_string_append_c(out, '`');
    for (size_t i = 0; i < MIN(length, most); i++)
        g_string_append_c(out, name[i] == '`' ? '\'' : name[i]);
    g_string_append(out, length > most ? "...`" : "`");
}

void cause_append_name(GString *out, const char *name)
{
    append_cut(out, name, NAME_BYTES);
}

/* A file outside the project goes by as much of its path as tells it from all others. None is cut,
 * since jobs are grouped by these names. */
static void append_file(GString *out, struct cause_finder *finder, const char *path)
{
    if (*path == '/' && !finder->tails) {
        finder->tails = path_tails_new();
        for (uint32_t id = 1; id < snapshot_set_text_end(finder->set); id++)
            if (*snapshot_set_text(finder->set, id) != '-')
                path_tails_add(finder->tails, snapshot_set_text(finder->set, id));
    }
    append_cut(out, *path == '/' ? path_tails_shortest(finder->tails, path) : path, SIZE_MAX);
}

void cause_append_names(GString *out, const GPtrArray *names)
{
    for (guint i = 0; i < MIN(names->len, NAMES_SHOWN); i++)
        cause_append_name(g_string_append(out, i ? ", " : ""), names->pdata[i]);
    if (names->len > NAMES_SHOWN)
        g_string_append_printf(out, " and %u more", names->len - NAMES_SHOWN);
}

static void difference_clear(struct difference *difference)
{
    g_ptr_array_unref(difference->added);
    g_ptr_array_unref(difference->removed);
}
typedef struct difference difference;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(difference, difference_clear)

GPtrArray *causes_only_in(struct cause_finder *finder, const struct id_list *list,
                          const struct id_list *other)
{
    GPtrArray *texts = g_ptr_array_new();
    finder->stamp++;
    for (uint32_t i = 0; list != other && i < other->count; i++)
        finder->marks[other->ids[i]] = finder->stamp;
    for (uint32_t i = 0; list != other && i < list->count; i++) {
        if (finder->marks[list->ids[i]] != finder->stamp)
            g_ptr_array_add(texts, (char *)snapshot_set_text(finder->set, list->ids[i]));
    }
    return texts;
}

/* Finds the row for what is left of a name when it is in another folder or has a random part. A
 * file that holds something else is another file, whatever its name. */
static struct tally_row *tally_like(const struct snapshot_set *set, struct tally *likes,
                                    const char *text)
{
    if (text[0] == '-')
        return tally_add(likes, text, 0, 0);
    g_autofree char *masked = unstable_names_mask_random(path_base(text));
    uint64_t content = strcmp(masked, path_base(text)) == 0 ? snapshot_set_content(set, text) : 0;
    g_autofree char *key = g_strdup_printf("%s/%" G_GINT64_MODIFIER "x", masked, content);
    return tally_add(likes, key, 0, 0);
}

/* Returns @texts without those that are like one of @others; each of those cancels only one. */
static GPtrArray *without_likes(const struct snapshot_set *set, const GPtrArray *texts,
                                const GPtrArray *others)
{
    g_autoptr(tally) likes = tally_new();
    FOR_ITEMS (const char, other, others)
        tally_like(set, likes, other)->amount++;
    GPtrArray *left = g_ptr_array_new();
    FOR_ITEMS (char, text, texts) {
        struct tally_row *like = tally_like(set, likes, text);
        if (++like->count > like->amount)
            g_ptr_array_add(left, text);
    }
    return left;
}

static struct difference differ(struct cause_finder *finder, const struct id_list *base,
                                const struct id_list *new)
{
    g_auto(difference) all = {causes_only_in(finder, new, base), causes_only_in(finder, base, new)};
    if (all.added->len == 0 || all.removed->len == 0)
        return (struct difference){g_ptr_array_ref(all.added), g_ptr_array_ref(all.removed)};
    return (struct difference){without_likes(finder->set, all.added, all.removed),
                               without_likes(finder->set, all.removed, all.added)};
}

static bool find_cache(struct search *search)
{
    const struct snapshot_job *base = search->base, *new = search->new;
    uint32_t cache = new->cache ? new->cache : base->cache;
    if (!cache || base->ran_compiler == new->ran_compiler)
        return false;
    g_autoptr(GString) object = g_string_new(NULL);
    cause_append_name(object, text_of(search, cache));
    enum cause_verb verb = new->cache ? CAUSE_MISSES : CAUSE_NO_LONGER_RUNS;
    report(search, EVIDENCE_COUNTS, new->ran_compiler ? verb : CAUSE_HITS, object->str, "");
    return true;
}

static const char *program_name(const struct search *search, uint32_t path)
{
    return path_base(text_of(search, path));
}

static const struct program_use *find_program(const struct search *search,
                                              const struct snapshot_job *job, uint32_t path)
{
    for (uint32_t i = 0; i < job->program_count; i++) {
        if (strcmp(program_name(search, job->programs[i].path), program_name(search, path)) == 0)
            return &job->programs[i];
    }
    return NULL;
}

static bool find_other_tool(struct search *search)
{
    const struct snapshot_job *base = search->base, *new = search->new;
    const char *was = program_name(search, base->main_program);
    const char *is = program_name(search, new->main_program);
    bool both_still_run = find_program(search, new, base->main_program) ||
                          find_program(search, base, new->main_program);
    if (!*was || !*is || both_still_run)
        return false;
    if (base->tool != new->tool)
        was = text_of(search, base->tool), is = text_of(search, new->tool);
    g_autoptr(GString) object = g_string_new(new->is_compile ? "the compiler " : "");
    cause_append_name(object, is);
    cause_append_name(g_string_append(object, " instead of "), was);
    report(search, EVIDENCE_POTENT, CAUSE_RUNS, object->str, "");
    search->found.may_wait = !new->is_compile;
    return true;
}

/* Only the program that does most of the work matters: a patched shell is no new compiler. */
static void find_other_version(struct search *search)
{
    if (search->new->program_count == 0)
        return;
    const struct program_use *is = &search->new->programs[0];
    const struct program_use *was = find_program(search, search->base, is->path);
    if (!was || was->identity == is->identity || !was->identity || !is->identity)
        return;
    g_autoptr(GString) object =
        g_string_new(search->new->is_compile ? "a different compiler, " : "a different ");
    cause_append_name(object, text_of(search, is->path));
    if (was->path != is->path)
        cause_append_name(g_string_append(object, " instead of "), text_of(search, was->path));
    bool is_release = is->is_released && was->is_released;
    report(search, is_release ? EVIDENCE_POTENT : EVIDENCE_MILD, CAUSE_RUNS, object->str, "");
}

static GPtrArray *programs_only_in(const struct search *search, const struct snapshot_job *job,
                                   const struct snapshot_job *other)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < other->program_count; i++)
        g_hash_table_add(known, (char *)program_name(search, other->programs[i].path));
    GPtrArray *names = g_ptr_array_new();
    for (uint32_t i = 0; i < job->program_count; i++) {
        char *name = (char *)program_name(search, job->programs[i].path);
        if (*name && g_hash_table_add(known, name))
            g_ptr_array_add(names, name);
    }
    return names;
}

/* Reports "now has the flag `a` instead of `b`", or the half of that which applies. */
static bool report_difference(struct search *search, const struct difference *difference,
                              enum evidence evidence, enum cause_verb gained, enum cause_verb lost,
                              const char *noun)
{
    const GPtrArray *named = difference->added->len ? difference->added : difference->removed;
    if (named->len == 0)
        return false;
    g_autoptr(GString) object = g_string_new(NULL);
    if (noun)
        g_string_printf(object, "the %s%s ", noun, named->len > 1 ? "s" : "");
    cause_append_names(object, named);
    if (difference->added->len && difference->removed->len)
        cause_append_names(g_string_append(object, " instead of "), difference->removed);
    report(search, evidence, difference->added->len ? gained : lost, object->str, "");
    return true;
}

static void find_programs(struct search *search)
{
    const struct snapshot_job *base = search->base, *new = search->new;
    g_auto(difference)
        programs = {programs_only_in(search, new, base), programs_only_in(search, base, new)};
    if (report_difference(search, &programs, EVIDENCE_POTENT, CAUSE_RUNS, CAUSE_NO_LONGER_RUNS,
                          NULL))
        search->found.may_wait = true;
}

enum word_class {
    WORD_POTENT_FLAG,
    WORD_MILD_FLAG,
    WORD_OPERAND,
};

static GPtrArray *words_of_class(const GPtrArray *words, enum word_class wanted)
{
    GPtrArray *chosen = g_ptr_array_new();
    FOR_ITEMS (char, word, words) {
        enum word_class class =
            compiler_args_effect(word) == FLAG_MILD ? WORD_MILD_FLAG : WORD_POTENT_FLAG;
        if ((word[0] == '-' ? class : WORD_OPERAND) == wanted)
            g_ptr_array_add(chosen, word);
    }
    return chosen;
}

static void find_words(struct search *search, const struct difference *words, enum word_class class)
{
    g_auto(difference)
        chosen = {words_of_class(words->added, class), words_of_class(words->removed, class)};
    bool found = report_difference(
        search, &chosen, class == WORD_MILD_FLAG ? EVIDENCE_MILD : EVIDENCE_POTENT, CAUSE_HAS,
        CAUSE_NO_LONGER_HAS, class == WORD_OPERAND ? "argument" : "flag");
    search->found.may_wait |= found && class != WORD_MILD_FLAG && !search->new->is_compile;
}

/* The first new file that a compiler opens is the one that was included; it brings in the rest. */
static void report_files(struct search *search, enum cause_verb verb, const GPtrArray *files)
{
    if (files->len == 0)
        return;
    g_autoptr(GString) object = g_string_new(NULL);
    append_file(object, search->finder, files->pdata[0]);
    g_autoptr(GString) detail = g_string_new(NULL);
    if (files->len > 1)
        append_file(g_string_append(detail, files->len == 2 ? " and " : ", "), search->finder,
                    files->pdata[1]);
    if (files->len > 2)
        g_string_append_printf(detail, " and %u more", files->len - 2);
    report(search, EVIDENCE_POTENT, verb, object->str, detail->str);
}

void causes_name_edits(struct cause_finder *finder, struct causes *causes, const GPtrArray *files,
                       guint others)
{
    g_autoptr(GString) object = g_string_new(files->len > 1 ? "files " : "file ");
    for (guint i = 0; i < MIN(files->len, NAMES_SHOWN); i++)
        append_file(g_string_append(object, i ? ", " : ""), finder, files->pdata[i]);
    if (files->len > NAMES_SHOWN)
        g_string_append_printf(object, " and %u more", files->len - NAMES_SHOWN);
    struct short_text detail = units_printf(" (and %s)", units_count(others, "other").text);
    FOR_ROWS (struct cause, cause, causes->list) {
        if (cause->verb == CAUSE_READS_CHANGED)
            *cause = (struct cause){cause->verb, g_intern_string(object->str),
                                    g_intern_string(others ? detail.text : "")};
    }
}

static void find_inputs(struct search *search)
{
    if (!search->finder->has_files || search->base->inputs == search->new->inputs)
        return;
    g_auto(difference) files = differ(search->finder, search->base->inputs, search->new->inputs);
    bool mostly_lost = files.removed->len > 2 * files.added->len;
    if (mostly_lost)
        report_files(search, CAUSE_NO_LONGER_READS, files.removed);
    report_files(search, CAUSE_READS, files.added);
    if (!mostly_lost)
        report_files(search, CAUSE_NO_LONGER_READS, files.removed);
}

static bool moved(uint64_t base, uint64_t new, double share, double slack)
{
    return fabs((double)new - (double)base) > share * (double)MIN(base, new) + slack;
}

static void report_count(struct search *search, enum cause_verb verb, const char *noun,
                         uint64_t base, uint64_t new)
{
    g_autofree char *object = g_strdup_printf("%s %s", new > base ? "more" : "less", noun);
    g_autofree char *detail =
        g_strdup_printf(" (%s, was %s)", units_bytes(new).text, units_bytes(base).text);
    report(search, EVIDENCE_COUNTS, verb, object, detail);
}

/* The slack allows for the checkout's path in debug information and dependency files. */
static bool reads_moved(const struct snapshot_job *base, const struct snapshot_job *new)
{
    return moved(base->read_bytes, new->read_bytes, 0.03, 4096);
}

static bool writes_moved(const struct snapshot_job *base, const struct snapshot_job *new)
{
    return moved(base->write_bytes, new->write_bytes, 0.03, 8192);
}

static bool counts_moved(const struct snapshot_job *base, const struct snapshot_job *new)
{
    return reads_moved(base, new) || writes_moved(base, new) ||
           moved(base->max_rss_bytes, new->max_rss_bytes, 0.04, 1e6);
}

/* Peak memory varies with the kernel and with threads, so as the only sign it has to move far. */
static void find_counts(struct search *search)
{
    const struct snapshot_job *base = search->base, *new = search->new;
    if (reads_moved(base, new))
        report_count(search, CAUSE_READS, "data from the same files", base->read_bytes,
                     new->read_bytes);
    else if (writes_moved(base, new))
        report_count(search, CAUSE_WRITES, "data", base->write_bytes, new->write_bytes);
    if (moved(base->max_rss_bytes, new->max_rss_bytes, 0.25, 4e6))
        report_count(search, CAUSE_USES, "memory", base->max_rss_bytes, new->max_rss_bytes);
}

static bool same_programs(struct cause_finder *finder, const struct snapshot_job *base,
                          const struct snapshot_job *new)
{
    finder->stamp++;
    for (uint32_t i = 0; i < base->program_count; i++)
        finder->marks[base->programs[i].path] = finder->stamp;
    for (uint32_t i = 0; i < new->program_count; i++) {
        if (finder->marks[new->programs[i].path] != finder->stamp)
            return false;
    }
    return base->program_count == new->program_count;
}

struct causes causes_find(struct cause_finder *finder, const struct snapshot_job *base,
                          const struct snapshot_job *new, enum evidence edits)
{
    struct search *search = &(struct search){finder, base, new};
    /* A cache or another tool changes the programs and the headers too, which is not worth listing.
     */
    bool explained = find_cache(search) || find_other_tool(search);
    if (!explained)
        find_other_version(search);
    bool other_programs = !explained && !same_programs(search->finder, base, new);

    g_auto(difference) words = differ(search->finder, base->arguments, new->arguments);
    if (words.added->len + words.removed->len == 0 && !explained && !other_programs) {
        difference_clear(&words);
        words = differ(search->finder, base->inner_flags, new->inner_flags);
    }
    find_words(search, &words, WORD_POTENT_FLAG);
    if (other_programs)
        find_programs(search);
    if (!explained)
        find_inputs(search);
    find_words(search, &words, WORD_OPERAND);
    if (edits > EVIDENCE_MILD)
        report(search, edits, CAUSE_READS_CHANGED, "", "");
    bool has_potent_cause = search->found.evidence > EVIDENCE_MILD;
    find_words(search, &words, WORD_MILD_FLAG);
    if (!has_potent_cause)
        find_counts(search);
    if (search->found.list && counts_moved(base, new))
        search->found.evidence = EVIDENCE_COUNTS;
    if (edits == EVIDENCE_MILD)
        report(search, edits, CAUSE_READS_CHANGED, "", "");
    return search->found;
}
