/* Finds the inputs of each job whose content changed, as far as that may change its cost. */
#pragma once

#include "analysis/compare/result.h"

typedef struct changed_inputs changed_inputs;

/** @comparison needs only its sides so far, and must outlive the result. */
struct changed_inputs *changed_inputs_new(const struct comparison *comparison);
void changed_inputs_free(struct changed_inputs *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(changed_inputs, changed_inputs_free)

/**
 * Sets the `edits` of @job, which is on both sides, and returns how much they may matter. Ask in
 * order of start, so that the jobs which made its inputs have been noted.
 */
enum evidence changed_inputs_find(struct changed_inputs *finder, struct job_change *job);

/** Notes whether @job, whose causes are known, had reason to make other files than before. */
void changed_inputs_note_products(struct changed_inputs *finder, const struct job_change *job);
