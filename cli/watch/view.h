/* Puts the status of a running build into words: as a screen, or as plain lines. */
#pragma once

#include "cli/watch/status.h"
#include "render/terminal.h"

/** Fills @terminal to its height at most. @notes (char *) are said at its foot. */
void view_draw(struct terminal *terminal, const struct build_status *status,
               const GPtrArray *notes);

/* Each of these writes one line. */
void view_put_title(struct terminal *terminal, const struct build_status *status);
void view_put_progress(struct terminal *terminal, const struct build_status *status);
void view_put_failure(struct terminal *terminal, const struct failed_job *failed);
void view_put_end(struct terminal *terminal, const struct build_status *status);
