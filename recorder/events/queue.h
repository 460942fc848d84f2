/*
 * Carries events from the tracer to the process that writes them, through a pipe. The sending side
 * never blocks: it holds a bounded backlog, and its user decides what to drop when that is full.
 * Both sides are the same program, so events travel in their layout in memory.
 */
#pragma once

#include "model/event.h"
#include "recorder/states/sighting.h"

#include <glib.h>

struct queue;

/** Returns one side of the queue, which takes over @fd. */
struct queue *queue_new(int fd);
void queue_free(struct queue *queue);

void queue_send(struct queue *queue, const struct event *event);

/** Sends a "NAME=VALUE" that is to be redacted from all events, and never stored. */
void queue_send_secret(struct queue *queue, const char *variable);

void queue_send_sighting(struct queue *queue, const struct sighting *sighting);

/** Writes what the pipe will take, or with @wait all. Returns false once the reader has gone. */
bool queue_flush(struct queue *queue, bool wait);

/** Returns the bytes that are yet to be written. */
size_t queue_backlog(const struct queue *queue);

struct queue_receiver {
    /** May free and replace the event's strings and vectors, which the queue frees afterwards. */
    void (*event)(void *data, struct event *event);
    void (*secret)(void *data, const char *variable);
    void (*sighting)(void *data, const struct sighting *sighting);
    void *data;
};

/** Passes on what arrives within @timeout_ms. Returns false once the sender has gone. */
bool queue_receive(struct queue *queue, int timeout_ms, const struct queue_receiver *receiver);
