#include "cli/cause_text.h"

#include "analysis/metrics/driver_time.h"
#include "base/arrays.h"
#include "base/units.h"

enum {
    EXAMPLES = 3,
};

static void append_names(GString *text, const struct jobs *jobs, const uint32_t *ids, guint count)
{
    for (guint i = 0; i < MIN(count, EXAMPLES); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", jobs->jobs[ids[i]].name);
    if (count > EXAMPLES)
        g_string_append_printf(text, " and %u more", count - EXAMPLES);
}

static void add_cause(struct document *document, const struct jobs *jobs,
                      const struct root_cause *cause, bool in_full)
{
    struct short_text time = units_duration(cause->cpu_ns);
    document_addf(document,
                  (struct block){BLOCK_ITEM, cause->is_needless ? STYLE_WARN : STYLE_PLAIN,
                                 .value = time.text,
                                 .label = document->format == RENDER_TEXT ? NULL : "of CPU",
                                 .tag = cause_kind_name(cause->kind)},
                  "%s: %s", units_count(cause->jobs->len, "job").text, cause->message);
    if (!in_full)
        return;
    const uint32_t *ids = (const uint32_t *)cause->jobs->data;
    g_autoptr(GString) text = g_string_new("it ran ");
    append_names(text, jobs, ids, cause->direct);
    if (cause->jobs->len > cause->direct)
        append_names(g_string_append(text, "; and so "), jobs, ids + cause->direct,
                     cause->jobs->len - cause->direct);
    document_add(document, (struct block){BLOCK_DETAIL, STYLE_MUTED, text->str});
    if (cause->advice)
        document_add(document, (struct block){BLOCK_DETAIL, STYLE_ACCENT, cause->advice,
                                              cause->kind == CAUSE_CHANGED ? "Note:" : "Try:"});
}

static void add_heading(struct document *document, const char *title, const char *caption,
                        bool is_brief)
{
    if (is_brief && document->format == RENDER_TEXT)
        document_add(document, (struct block){BLOCK_PARAGRAPH, STYLE_STRONG, title});
    else
        document_add(document, (struct block){BLOCK_HEADING, .text = title, .caption = caption});
}

void cause_text_add(struct document *document, const struct jobs *jobs,
                    const struct root_causes *causes, guint limit, bool in_full)
{
    add_heading(document, "Why the jobs ran, by the CPU time that each cause set off",
                "A job counts for every cause that would have run it.", !in_full);
    FOR_FIRST_ITEMS (const struct root_cause, cause, causes->all, limit)
        add_cause(document, jobs, cause, in_full);
    if (causes->all->len > limit)
        document_addf(document, (struct block){BLOCK_ITEM, STYLE_MUTED},
                      "and %u more; 'buildprof why FILE --all' lists them",
                      causes->all->len - limit);
}

void cause_text_put(struct json_writer *json, const struct jobs *jobs,
                    const struct root_causes *causes)
{
    json_begin_array(json, "causes");
    FOR_ITEMS (const struct root_cause, cause, causes->all) {
        json_begin_object(json, NULL);
        json_put_string(json, "kind", cause_kind_name(cause->kind));
        json_put_string(json, "path", cause->path ? jobs_path(jobs, cause->path) : NULL);
        json_put_string(json, "message", cause->message);
        json_put_string(json, "advice", cause->advice);
        json_begin_array(json, "jobs");
        FOR_ROWS (const uint32_t, id, cause->jobs)
            json_put_uint(json, NULL, *id);
        json_end_array(json);
        json_put_uint(json, "direct_jobs", cause->direct);
        json_put_int(json, "cpu_ns", cause->cpu_ns);
        json_put_bool(json, "needless", cause->is_needless);
        json_end_object(json);
    }
    json_end_array(json);
}

bool cause_text_drivers_matter(struct build *build, const GArray *items)
{
    int64_t total_ns = 0;
    FOR_ROWS (const struct driver_item, item, items)
        total_ns += item->ns;
    return items->len && total_ns >= build->wall_ns / 3;
}

void cause_text_add_driver_time(struct document *document, const GArray *items, guint limit)
{
    static const char *const phrases[DRIVER_USE_COUNT][2] = {
        [DRIVER_SHELL] = {"running $(shell ", ")"},
        [DRIVER_REGENERATING] = {"regenerating ", ""},
        [DRIVER_RECURSING] = {"starting ", ", which built nothing"},
        [DRIVER_READING] = {"reading ", ""},
        [DRIVER_LISTING] = {"listing the folder ", ", or deciding what to build right after"},
        [DRIVER_CHECKING] = {"deciding what to build: ", ""},
    };
    add_heading(document, "Where the build tool's own time went", NULL, limit <= EXAMPLES);
    int64_t rest_ns[DRIVER_USE_COUNT] = {0};
    guint rest[DRIVER_USE_COUNT] = {0};
    for (guint i = 0; i < items->len; i++) {
        const struct driver_item *item = &g_array_index(items, struct driver_item, i);
        struct short_text time = units_duration(item->ns),
                          count = units_printf(" (%u times)", item->count);
        if (i < limit)
            document_addf(document, (struct block){BLOCK_ITEM, .value = time.text}, "%s%s%s%s",
                          phrases[item->use][0], item->subject, phrases[item->use][1],
                          item->count > 1 ? count.text : "");
        rest_ns[item->use] += i < limit ? 0 : item->ns;
        rest[item->use] += i >= limit;
    }
    static const char *const others[DRIVER_USE_COUNT] = {
        [DRIVER_SHELL] = "$(shell ...) command", [DRIVER_REGENERATING] = "regenerated file",
        [DRIVER_RECURSING] = "idle sub-build",   [DRIVER_READING] = "build file",
        [DRIVER_LISTING] = "listed folder",      [DRIVER_CHECKING] = "driver",
    };
    for (int use = 0; use < DRIVER_USE_COUNT; use++) {
        struct short_text time = units_duration(rest_ns[use]);
        if (rest[use] && rest_ns[use] >= g_array_index(items, struct driver_item, 0).ns / 4)
            document_addf(document, (struct block){BLOCK_ITEM, STYLE_MUTED, .value = time.text},
                          "%u more %s%s", rest[use], others[use], rest[use] > 1 ? "s" : "");
    }
}

void cause_text_put_driver_time(struct json_writer *json, const GArray *items)
{
    json_begin_array(json, "driver_time");
    FOR_ROWS (const struct driver_item, item, items) {
        json_begin_object(json, NULL);
        json_put_string(json, "use", driver_use_name(item->use));
        json_put_string(json, "subject", item->subject);
        json_put_int(json, "wall_ns", item->ns);
        json_put_uint(json, "count", item->count);
        json_end_object(json);
    }
    json_end_array(json);
}
