/*
 * Walks a file of Chrome's trace events: an array of them, or an object that has one as
 * "traceEvents". The two outer levels are walked here and json-c is given one event at a time,
 * since its tree of a whole file would take some thirty times the file's size.
 */
#pragma once

#include "importers/input.h"

#include <json.h>

struct event_file {
    /** Takes one event, which is an object with a "ph". */
    bool (*event)(void *data, struct json_object *event, const char *phase, GError **error);
    /** Takes any other member of the outer object. */
    bool (*member)(void *data, const char *name, struct json_object *value, GError **error);
    void *data;
    bool may_be_cut; /* the file may end anywhere among its events */

    /* What the walk found. */
    bool has_events; /* there was a list of them, if an empty one */
    bool is_cut;     /* inside an event, which is lost */
    size_t position; /* of the value that was read last */
};

/** Reads all of @input. A message does not have the position. */
bool event_file_read(struct event_file *file, struct byte_stream *input, GError **error);

/** Whether @head starts like a JSON object, or like an array of objects. */
bool event_file_sniff(struct bytes head);

/** Returns the member @key of @object if that is a string, or NULL. */
const char *event_text(struct json_object *object, const char *key);
