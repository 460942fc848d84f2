#include "cli/export/export.h"
#include "tests/support/synthetic.h"

#include <criterion/criterion.h>

static char **exported_rows(struct synthetic *build)
{
    g_autoptr(recording) result = synthetic_finish(build);
    g_autofree char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    cr_assert(export_jsonl(stream, result, NULL));
    fclose(stream);
    return g_strsplit(g_strdelimit(text, "\"", '\''), "\n", 0);
}

#define assert_has(row, part) cr_assert(strstr(row, part), "%s", row)

Test(export_jsonl, says_how_each_process_ended)
{
    g_autoptr(synthetic) build = synthetic_new("sh");
    uint32_t sh = synthetic_run(build, 0, 0, "sh");
    synthetic_fork(build, sh, MS(1));
    uint32_t make = synthetic_exec(build, sh, MS(2), "make");
    synthetic_exit(build, make, MS(3), 9)->end = PROCESS_KILLED;
    synthetic_cut(build);
    g_auto(GStrv) rows = exported_rows(build);

    assert_has(rows[0], "'exit_code':null,'wall_ns':3000000,'complete':false");
    assert_has(rows[1], "'parent':null");
    assert_has(rows[1], "'exit_code':null,'replaced':true");
    assert_has(rows[2], "'execed':false,'argv':['sh']");
    assert_has(rows[2], "'exit_code':null,'running':true,'interrupted':true");
    assert_has(rows[3], "'exit_code':137,'signal':9");
}

Test(export_jsonl, has_labels_gaps_and_paths_of_any_bytes)
{
    g_autoptr(synthetic) build = synthetic_new("mv");
    synthetic_start(build)->labels = (char *[]){"a=old", "b=x=y", "a=new", NULL};
    uint32_t mv = synthetic_fork(build, 0, 0);
    synthetic_rename(build, mv, US(5), "/a", "/\xff");
    synthetic_gap(build, mv, US(7), "daemon", "why");
    g_auto(GStrv) rows = exported_rows(build);

    assert_has(rows[0], "'labels':{'a':'new','b':'x=y'}");
    assert_has(rows[0], "'gaps':[{'kind':'daemon','detail':'why','process':1,'ts_ns':7000}]");
    cr_assert_str_eq(rows[2], "{'type':'file','process':1,'op':'rename','path':'/a','to':'/\uFFFD',"
                              "'to_base64':'L/8=','ts_ns':5000,'last_ts_ns':5000,'count':1}");
}
