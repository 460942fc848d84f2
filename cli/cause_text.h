/* How `why` and `report` show why a build ran, and where its drivers' time went. */
#pragma once

#include "analysis/causes/causes.h"
#include "render/document.h"
#include "render/json.h"

/** Adds the first @limit of @causes as a ranked list. With @in_full, each has its jobs and advice.
 */
void cause_text_add(struct document *document, const struct jobs *jobs,
                    const struct root_causes *causes, guint limit, bool in_full);

/** Writes the member "causes". */
void cause_text_put(struct json_writer *json, const struct jobs *jobs,
                    const struct root_causes *causes);

/** Whether the drivers of @build, and not its recipes, took much of its time. */
bool cause_text_drivers_matter(struct build *build, const GArray *items);

/** Adds the first @limit of @items, which are struct driver_item. */
void cause_text_add_driver_time(struct document *document, const GArray *items, guint limit);

/** Writes the member "driver_time". */
void cause_text_put_driver_time(struct json_writer *json, const GArray *items);
