/* The result of `diff --store` when the store has no build to compare with. */
#include "base/arrays.h"
#include "cli/diff/diff.h"

#define HEADLINE "Inconclusive: the store has no build to compare with"
#define REASON "the store has no earlier build of this project, CI job and branch that succeeded"
#define ADVICE "Add the builds of the main branch with 'buildprof history add FILE'."

static void write_json(const GArray *gates, FILE *out)
{
    g_autoptr(json_writer) json = json_writer_new(out, JSON_INDENTED);
    json_begin_object(json, NULL);
    json_put_string(json, "verdict", diff_status_name(CHANGE_INCONCLUSIVE));
    json_put_string(json, "message", HEADLINE);
    json_put_string(json, "advice", ADVICE);
    json_put_bool(json, "comparable", false);
    json_put_strv(json, "warnings", (char *[]){REASON, NULL});
    json_put_strv(json, "base", (char *[]){NULL});
    json_begin_array(json, "gates");
    FOR_ROWS (const struct gate, gate, gates) {
        json_begin_object(json, NULL);
        json_put_string(json, "metric", gate->name);
        json_put_double(json, "limit_percent", gate->percent);
        json_put_string(json, "result", "unjudged");
        json_put_string(json, "reason", REASON);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void diff_write_no_base(const GArray *gates, FILE *out, enum render_format format)
{
    if (format == RENDER_JSON) {
        write_json(gates, out);
        return;
    }
    g_autoptr(document) document = document_new(out, format);
    document_add(document, (struct block){BLOCK_TITLE, STYLE_WARN, HEADLINE});
    FOR_ROWS (const struct gate, gate, gates)
        document_addf(document, (struct block){BLOCK_NOTE, STYLE_BAD},
                      "Gate %s=%g could not be judged: " REASON, gate->name, gate->percent);
    document_add(document, (struct block){BLOCK_PARAGRAPH, .text = ADVICE});
}
