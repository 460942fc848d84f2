#include "cli/cache_miss_text.h"

#include "analysis/compare/causes.h"
#include "base/arrays.h"
#include "base/units.h"

static GPtrArray *job_names(const GPtrArray *all, const struct miss_cause *cause)
{
    GPtrArray *names = g_ptr_array_new();
    FOR_ROWS (const uint32_t, id, cause->jobs)
        g_ptr_array_add(names, all->pdata[*id - 1]);
    return names;
}

void cache_miss_text_add(struct document *document, const struct cache_misses *misses,
                         const GPtrArray *names, guint limit)
{
    if (!misses->count && !misses->unseen)
        return;
    document_add(document, (struct block){BLOCK_HEADING, .text = "Cache misses",
                                          .caption = "How the new build's misses differ from the "
                                                     "same compiles in the base."});
    FOR_FIRST_ITEMS (const struct miss_cause, cause, misses->causes, limit) {
        const struct miss_cause *dearest = misses->causes->pdata[0];
        g_autoptr(GString) text = g_string_new(units_count(cause->jobs->len, "job").text);
        cause_append_name(g_string_append(text, " missed in "), cause->cache);
        g_string_append_printf(text, "%s: %s",
                               cause->kind == MISS_UNKNOWN ? " for an unknown reason" : "",
                               cause->message);
        document_add(
            document,
            (struct block){BLOCK_ITEM, STYLE_PLAIN, text->str, "CPU",
                           units_duration(cause->cpu_ns).text, .quotes_names = true,
                           .share = (double)cause->cpu_ns / (double)MAX(dearest->cpu_ns, 1)});
        g_autoptr(GPtrArray) missed = job_names(names, cause);
        cause_append_names(g_string_truncate(text, 0), missed);
        document_add(document,
                     (struct block){BLOCK_DETAIL, STYLE_MUTED, text->str, .quotes_names = true});
    }
    if (misses->causes->len > limit)
        document_addf(document, (struct block){BLOCK_ITEM, STYLE_MUTED},
                      "and %s; --format json lists all",
                      units_count(misses->causes->len - limit, "smaller cause").text);
    if (misses->unseen)
        document_addf(document, (struct block){BLOCK_PARAGRAPH, STYLE_MUTED},
                      "Whether %s hit or missed was not recorded. Stop the cache's server first, "
                      "so that the build starts it.",
                      units_count(misses->unseen, "job").text);
}

static void put_texts(struct json_writer *json, const char *key, const GPtrArray *texts)
{
    json_put_strings(json, key, (const char *const *)texts->pdata, texts->len);
}

void cache_miss_text_put(struct json_writer *json, const struct cache_misses *misses,
                         const GPtrArray *names)
{
    json_begin_array(json, "cache_misses");
    FOR_ITEMS (const struct miss_cause, cause, misses->causes) {
        g_autoptr(GPtrArray) missed = job_names(names, cause);
        json_begin_object(json, NULL);
        json_put_string(json, "kind", miss_kind_name(cause->kind));
        json_put_string(json, "cache", cause->cache);
        json_put_string(json, "message", cause->message);
        put_texts(json, "added_flags", cause->added_flags);
        put_texts(json, "removed_flags", cause->removed_flags);
        put_texts(json, "paths", cause->paths);
        put_texts(json, "jobs", missed);
        json_put_int(json, "cpu_ns", cause->cpu_ns);
        json_end_object(json);
    }
    json_end_array(json);
    json_put_uint(json, "cache_jobs_unseen", misses->unseen);
}
