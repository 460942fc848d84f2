/* The writer's end of a recording. */
#pragma once

#include "recorder/events/queue.h"
#include "recorder/events/session.h"

struct recorder_stream {
    struct session *session;
    struct queue *queue;
};
