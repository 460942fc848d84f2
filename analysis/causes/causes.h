/* Works out why each job of an incremental build ran. docs/internals/causes.md gives the rules. */
#pragma once

#include "analysis/build.h"
#include "analysis/causes/cause.h"

typedef struct root_causes {
    GPtrArray *all;           /* struct root_cause, the dearest first */
    struct cause_link *links; /* by job id: from its dearest cause */
    bool is_clean;            /* the outputs were not there, and nothing shows an earlier build */
    char *obstacle;           /* why nothing can be told, or NULL; then the one cause is unknown */
} root_causes;

/** Returns the causes of @build, for the caller to free. @old is the build before it, or NULL. */
struct root_causes *root_causes_find(struct build *build, struct build *old);
void root_causes_free(struct root_causes *causes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(root_causes, root_causes_free)

/** Returns why @build cannot show its causes, and what to do, for the caller to free; or NULL. */
char *root_causes_obstacle(const struct build *build);
