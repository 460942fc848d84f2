#include "cli/export/export.h"
#include "tests/support/synthetic.h"

#include <criterion/criterion.h>

static char **rows_of(struct recording *result)
{
    g_autofree char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    cr_assert(export_jsonl(stream, result, NULL));
    fclose(stream);
    return g_strsplit(g_strdelimit(text, "\"", '\''), "\n", 0);
}

static char **exported_rows(struct synthetic *build)
{
    g_autoptr(recording) result = synthetic_finish(build);
    return rows_of(result);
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

Test(export_jsonl, gives_each_access_its_version_and_what_was_there_before)
{
    g_autoptr(synthetic) build = synthetic_new("cc");
    uint32_t cc = synthetic_fork(build, 0, 0);
    synthetic_read(build, cc, US(1), "/a.c");
    synthetic_file(build, cc, US(2), FILE_WRITE, FILE_CREATED, "/new", NULL);
    synthetic_rename(build, cc, US(3), "/tmp", "/old");
    synthetic_file(build, cc, US(4), FILE_UNLINK, FILE_DIRECTORY, "/d", NULL);
    g_autoptr(recording) result = synthetic_finish(build);
    const struct file_state hashed = {3, 7, 0xabc, PRESENCE_FILE, HASH_KNOWN},
                            secret = {5, -1, 0, PRESENCE_FILE, HASH_SECRET},
                            nothing = {.presence = PRESENCE_ABSENT};
    FOR_ACCESSES (access, &result->processes[cc]) {
        if (access->op == FILE_UNLINK)
            continue;
        recording_set_state(result, access->states, STATE_FOUND,
                            access->op == FILE_WRITE ? nothing : hashed);
        recording_set_state(result, access->states, STATE_LEFT, secret);
        recording_set_state(result, access->states, STATE_REPLACED, secret);
    }
    g_auto(GStrv) rows = rows_of(result);

    assert_has(rows[2], "'count':1,'size':3,'mtime_unix_ns':7,'hash':'0000000000000abc'}");
    assert_has(rows[3],
               "'created':true,'size':5,'mtime_unix_ns':-1,'unhashed':'secret','before':null}");
    assert_has(rows[4], "abc','before':{'size':5,'mtime_unix_ns':-1,'unhashed':'secret'}}");
    assert_has(rows[5], "'op':'rmdir'");
    assert_has(rows[5], "'directory':true}");
}

Test(export_jsonl, has_the_facts_that_were_recorded_and_says_why_not_the_others)
{
    g_autoptr(synthetic) build = synthetic_new("make");
    synthetic_start(build)->facts = FACT_QUEUED | FACT_DESCRIPTORS | FACT_OOM_KILLS;
    synthetic_start(build)->cgroup_millicores = 1500;
    synthetic_end(build)->oom_kills = 1;
    uint32_t make = synthetic_run(build, 0, 0, "make");
    synthetic_program(build, make)->stdio[1] = "pipe:9";
    struct process_exit *ending = synthetic_exit(build, make, MS(1), 0);
    ending->usage.queued_ns = 12;
    ending->jobserver = "fifo:/j";
    ending->owns_jobserver = true;
    g_auto(GStrv) rows = exported_rows(build);

    assert_has(rows[0], "'cgroup_millicores':1500,'cgroup_memory_bytes':null,'other_cpu_ns':null,"
                        "'throttled_ns':null,'oom_kills':1,'missing_facts':{'file_states':'this");
    cr_assert_not(strstr(rows[0], "'queued'"));
    assert_has(rows[1],
               "'queued_ns':12,'stdout':'pipe:9','jobserver':'fifo:/j','owns_jobserver':true}");
}
