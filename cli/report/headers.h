/* The parts of a report that are about headers. */
#pragma once

#include "cli/report/report.h"
#include "render/json.h"

/** Returns the table of what a change to a header would rebuild, with at most @rows rows. */
struct table *report_rebuild_table(const struct report *report, guint rows);

/** Likewise for what headers cost to parse. */
struct table *report_parse_table(const struct report *report, guint rows);

/** Whether that table is measured, and so says more than the ranking of the traces' includes. */
bool report_parse_is_measured(const struct report *report);

/** Writes the members `headers` and `header_parse`. */
void report_put_headers(struct json_writer *json, const struct report *report);
