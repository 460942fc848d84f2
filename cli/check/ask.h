/*
 * Asks each make and Ninja that ran for its graph, just after the build, and in the writer: only
 * that process has the drivers' real arguments and environments, which are never stored.
 */
#pragma once

#include "analysis/build.h"
#include "model/declared_graph.h"

typedef struct asker asker;

/** Whether the program called @name is a driver that can be asked. */
bool asker_can_ask(const char *name);

struct asker *asker_new(void);
void asker_free(struct asker *asker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(asker, asker_free)

/** Remembers how a program was started, if @exec has its whole environment. */
void asker_note(struct asker *asker, const struct process_exec *exec);

/**
 * Returns the struct declared_graph * of the drivers of @build, by ascending process. One that
 * could not be asked has a failure. A pending SIGINT or SIGTERM ends the asking early.
 */
GPtrArray *asker_ask(struct asker *asker, struct build *build);
