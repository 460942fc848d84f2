/* Chooses the headers to precompile for sources that are compiled alike. */
#pragma once

#include "analysis/findings/headers/sources.h"

struct chosen_header {
    uint32_t path;
    char *spelling; /* with its <>, and such that it is found from any folder */
};

typedef struct precompiled_choice {
    GArray *headers;   /* struct chosen_header; none if nothing would pay */
    GHashTable *files; /* the set of the path ids of those, and of all that they pull in */
    double parse_ns;   /* to parse them once */
    double make_ns;    /* to make the precompiled header */
    double load_ns;    /* that each compile then pays */
} precompiled_choice;

/** @group has struct cxx_source. While the header is made, @waiting jobs of them would wait. */
struct precompiled_choice precompiled_choose(const struct finding_context *context,
                                             const GPtrArray *group, double waiting);
void precompiled_choice_clear(struct precompiled_choice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(precompiled_choice, precompiled_choice_clear)

/** Returns the time that @unit spends on the files of @choice. */
double precompiled_parse_ns(const struct precompiled_choice *choice, const struct unit *unit);

/** Returns the CPU time that @unit would save, which may be negative. */
double precompiled_saving_ns(const struct precompiled_choice *choice, const struct unit *unit);

/** Whether @source has code or a #define before it includes one of the files, so it must do
 * without. */
bool precompiled_would_change(const struct finding_context *context,
                              const struct precompiled_choice *choice,
                              const struct cxx_source *source);
