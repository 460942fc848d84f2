/* One driver that is being asked. ask_make.c and ask_ninja.c know what to ask it. */
#pragma once

#include "analysis/files/file_history.h"
#include "base/byte_stream.h"
#include "model/declared_graph.h"
#include "recorder/sandbox/sandbox.h"

struct question {
    const struct jobs *jobs;
    const struct file_history *history;
    const struct process *driver;
    char **argv, **environment; /* as it was started */
    struct declared_graph *graph;
    GArray *commands;    /* struct declared_command */
    GHashTable *folders; /* private: what each folder's name resolved to */
};

/** These fill in the graph and the commands, or fail. The graph then needs question_finish(). */
bool ask_make(struct question *question, GError **error);
bool ask_ninja(struct question *question, GError **error);

typedef struct answer {
    struct sandbox_result result;
    struct byte_stream *output;
} answer;

void answer_clear(struct answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(answer, answer_clear)

/**
 * Runs the driver's program in the sandbox, with the argv, environment and view of @request. Fails
 * if it is killed, but not for its exit status.
 */
bool question_put(struct question *question, struct sandbox_request request, struct answer *answer,
                  GError **error);

/** Returns the last line that the program wrote to standard error, for the caller to free. */
char *answer_complaint(const struct answer *answer);

/** Returns the absolute path for @name, with the links among its folders resolved. For g_free(). */
char *question_resolve(struct question *question, const char *name);

/** Returns the set of the ids of the paths that the driver itself opened or, with @misses, tried
 * to. */
GHashTable *question_list_opened(const struct question *question, bool misses);

/** Gives the targets their paths, adds what the files show, and matches the driver's children. */
void question_finish(struct question *question);
