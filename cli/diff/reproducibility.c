/* The part of `diff` that names the jobs whose outputs differ for no visible reason. */
#include "analysis/compare/causes.h"
#include "base/arrays.h"
#include "cli/diff/diff.h"

static const char *text_of(const struct diff *diff, uint32_t id)
{
    return snapshot_set_text(diff->comparison->set, id);
}

static char *describe(const struct diff *diff, const struct irreproducible_job *job)
{
    g_autoptr(GPtrArray) outputs = g_ptr_array_new();
    FOR_ROWS (const uint32_t, path, job->outputs)
        g_ptr_array_add(outputs, (char *)text_of(diff, *path));
    GString *out = g_string_new(job->doubt ? "Not known: " : "");
    if (job->doubt == DOUBT_DRIVER)
        g_string_append(out, text_of(diff, job->run->name));
    else
        cause_append_name(g_string_append(out, job->doubt ? "the job " : "The job "),
                          text_of(diff, job->run->name));
    g_string_append(out, job->doubt == DOUBT_OUTPUT_UNHASHED ? " made " : " made a different ");
    cause_append_names(out, outputs);
    if (job->doubt == DOUBT_INPUT_UNHASHED)
        cause_append_name(g_string_append(out, ", but its input "), text_of(diff, job->input));
    static const char *const endings[] = {
        [DOUBT_NOTHING] = " from the same command and inputs",
        [DOUBT_OUTPUT_UNHASHED] = ", for which there is no hash",
        [DOUBT_INPUT_UNHASHED] = " has no hash, so the difference may be older",
        [DOUBT_INPUT_UNSEEN] = ", but not all that went into it was recorded",
        [DOUBT_DRIVER] = ", and what went into that was not recorded",
    };
    g_string_append(out, endings[job->doubt]);
    if (!job->doubt && job->has_moved)
        g_string_append(out, ", in another folder");
    return g_string_free(out, FALSE);
}

/* Jobs in another folder are one line, as with -g that is every compile. */
static void add_jobs(struct document *document, const struct diff *diff, const GArray *jobs,
                     guint limit)
{
    g_autoptr(GPtrArray) moved = g_ptr_array_new();
    guint count = 0;
    FOR_ROWS (const struct irreproducible_job, job, jobs) {
        if (job->has_moved && !job->doubt) {
            g_ptr_array_add(moved, (char *)text_of(diff, job->run->name));
        } else if (count++ < limit) {
            g_autofree char *text = describe(diff, job);
            document_addf(document, (struct block){BLOCK_BULLET, .quotes_names = true}, "%s.",
                          text);
        }
    }
    if (count > limit)
        document_addf(document, (struct block){BLOCK_BULLET, STYLE_MUTED},
                      "and %s; --format json lists all",
                      units_count(count - limit, "more such job").text);
    if (!moved->len)
        return;
    g_autoptr(GString) names = g_string_new(NULL);
    cause_append_names(names, moved);
    document_addf(document, (struct block){BLOCK_BULLET, .quotes_names = true},
                  "%s made different outputs from the same command and inputs, in another folder: "
                  "%s. An output may hold the folder's name; see `-ffile-prefix-map`.",
                  units_count(moved->len, "job").text, names->str);
}

void diff_add_reproducibility(struct document *document, const struct diff *diff, guint limit)
{
    const struct reproducibility *found = diff->reproducibility;
    if (found->unrecorded && diff->comparison->has_files)
        document_add(document, (struct block){BLOCK_PARAGRAPH, STYLE_MUTED,
                                              "Whether the outputs are the same was not recorded: "
                                              "a side has no hashes of files."});
    if (!found->sure->len && !found->doubtful->len)
        return;
    document_add(document,
                 (struct block){BLOCK_HEADING, .text = "Reproducibility", .flags = SECTION_FOLDED,
                                .caption = "The first jobs whose outputs differ. This has no part "
                                           "in the verdict."});
    add_jobs(document, diff, found->sure, limit);
    add_jobs(document, diff, found->doubtful, limit);
    if (found->heirs)
        document_addf(document, (struct block){BLOCK_BULLET, STYLE_MUTED},
                      "%s only inherited a difference.",
                      units_count(found->heirs, "later job").text);
}

static void put_jobs(struct json_writer *json, const char *key, const struct diff *diff,
                     const GArray *jobs)
{
    json_begin_array(json, key);
    FOR_ROWS (const struct irreproducible_job, job, jobs) {
        g_autofree char *message = describe(diff, job);
        json_begin_object(json, NULL);
        json_put_string(json, "name", text_of(diff, job->run->name));
        json_put_string(json, "message", message);
        json_begin_array(json, "outputs");
        FOR_ROWS (const uint32_t, id, job->outputs) {
            g_autofree char *path = snapshot_set_absolute(diff->comparison->set, *id);
            json_put_string(json, NULL, path);
        }
        json_end_array(json);
        json_put_bool(json, "other_folder", job->has_moved);
        json_end_object(json);
    }
    json_end_array(json);
}

void diff_put_reproducibility(struct json_writer *json, const struct diff *diff)
{
    const struct reproducibility *found = diff->reproducibility;
    put_jobs(json, "irreproducible", diff, found->sure);
    json_begin_object(json, "reproducibility");
    json_put_bool(json, "recorded", !found->unrecorded);
    put_jobs(json, "unknown", diff, found->doubtful);
    json_put_uint(json, "inherited", found->heirs);
    json_end_object(json);
}
