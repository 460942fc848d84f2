/* The consumer's end of a recording. */
#pragma once

#include "recorder/queue.h"
#include "recorder/session.h"

struct recorder_stream {
    const struct session *session;
    struct queue *queue;
};
